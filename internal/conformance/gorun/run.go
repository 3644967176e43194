// Package gorun runs scenarios through gompio's Go API.
package gorun

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/conformance/judge"
	"github.com/gompio/gompio/internal/conformance/trace"
	"github.com/gompio/gompio/mpiio"
)

// A Runner says where and how scenarios run. Its zero value uses the temporary directory.
type Runner struct {
	Dir         func(rank int) string
	Driver      driver.Driver
	Hints       mpiio.Info
	HintSeed    uint64        // not zero: each scenario gets tuning hints drawn from this
	MaxFileSize int64         // not zero: skip scenarios with larger files
	Timeout     time.Duration // for one call
}

// A Start runs body on that many new ranks.
type Start = func(ctx context.Context, ranks int, body func(context.Context, *comm.Comm) error) error

// Goroutines starts goroutine ranks.
func Goroutines(ctx context.Context, ranks int, body func(context.Context, *comm.Comm) error) error {
	return comm.RunLocal(ctx, ranks, body)
}

// A part is one rank's share of a trace.
type part struct{ Text, Detail string }

func merge(parts []part) (*trace.Trace, error) {
	run := trace.New()
	for _, p := range parts {
		if err := run.Add(p.Text); err != nil {
			return nil, err
		}
		run.Detail = cmp.Or(run.Detail, p.Detail)
	}
	return run, nil
}

func (r *Runner) tooLarge(c *judge.Case) *trace.Trace {
	if r.MaxFileSize > 0 && c.Prediction.PeakSize > r.MaxFileSize {
		return trace.Skip(fmt.Sprintf("needs a file of %d bytes", c.Prediction.PeakSize))
	}
	return nil
}

// Run runs one scenario on new ranks.
func (r *Runner) Run(ctx context.Context, start Start, c *judge.Case) (*trace.Trace, error) {
	if skipped := r.tooLarge(c); skipped != nil {
		return skipped, nil
	}
	var mutex sync.Mutex
	var parts []part
	name := fileName()
	err := start(ctx, c.Ranks, func(ctx context.Context, ranks *comm.Comm) error {
		mine := r.play(ctx, ranks, c, name)
		mutex.Lock()
		defer mutex.Unlock()
		parts = append(parts, mine)
		return nil
	})
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, fmt.Errorf("scenario %s: %w", c.Name, err)
	}
	if len(parts) != c.Ranks {
		return nil, fmt.Errorf("scenario %s: %d of %d ranks ran in this process", c.Name, len(parts), c.Ranks)
	}
	return merge(parts)
}

// RunInJob runs one scenario on the first ranks of a job. It is collective, and every rank gets
// the whole trace.
func (r *Runner) RunInJob(ctx context.Context, job *comm.Comm, c *judge.Case) (*trace.Trace, error) {
	if c.Ranks > job.Size() {
		return trace.Skip(fmt.Sprintf("needs %d ranks", c.Ranks)), nil
	}
	if skipped := r.tooLarge(c); skipped != nil {
		return skipped, nil
	}
	name := []byte(fileName())
	if err := job.Broadcast(ctx, 0, name); err != nil {
		return nil, err
	}
	ranks, err := job.Split(ctx, min(job.Rank()/c.Ranks, 1), job.Rank())
	if err != nil {
		return nil, err
	}
	var mine part
	if job.Rank() < c.Ranks {
		mine = r.play(ctx, ranks, c, string(name))
	}
	_ = ranks.Free() // after a hang it fails too, and the trace says why
	parts := make([]part, c.Ranks)
	for rank := range parts {
		if parts[rank], err = broadcast(ctx, job, rank, mine); err != nil {
			return nil, fmt.Errorf("scenario %s: %w", c.Name, err)
		}
	}
	return merge(parts)
}

func broadcast(ctx context.Context, job *comm.Comm, root int, mine part) (theirs part, _ error) {
	message, err := json.Marshal(mine)
	if err != nil {
		return theirs, err
	}
	length := binary.BigEndian.AppendUint32(nil, uint32(len(message)))
	if err := job.Broadcast(ctx, root, length); err != nil {
		return theirs, err
	}
	if job.Rank() != root {
		message = make([]byte, binary.BigEndian.Uint32(length))
	}
	if err := job.Broadcast(ctx, root, message); err != nil {
		return theirs, err
	}
	err = json.Unmarshal(message, &theirs)
	return theirs, err
}

func fileName() string { return "gompio-conform-" + rand.Text()[:12] }

func (r *Runner) path(rank int, name string) string {
	dir := ""
	if r.Dir != nil {
		dir = r.Dir(rank)
	}
	return filepath.Join(cmp.Or(dir, os.TempDir()), name)
}

var errHang = errors.New("no progress")

// play makes one rank's calls.
func (r *Runner) play(ctx context.Context, ranks *comm.Comm, c *judge.Case, name string) part {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := cmp.Or(r.Timeout, time.Minute)
	watchdog := time.AfterFunc(timeout, func() { cancel(errHang) })
	defer watchdog.Stop()
	p := &player{ctx: ctx, ranks: ranks, driver: r.Driver, path: r.path(ranks.Rank(), name), hints: r.HintsFor(c.Name)}
	defer p.cleanUp()
	run := trace.New()
	for i, step := range c.Steps {
		op := step.Ops[ranks.Rank()]
		if op == nil {
			continue
		}
		watchdog.Reset(timeout)
		result, err := p.do(op)
		if errors.Is(context.Cause(ctx), errHang) {
			run.Ending, run.Detail = trace.Hang, fmt.Sprintf("no progress for %v", timeout)
			break
		}
		if result == nil {
			run.Detail = err.Error()
			cancel(err) // so that cleaning up releases the other ranks
			break
		}
		if key := (trace.Key{Step: i, Rank: ranks.Rank()}); err != nil && c.Prediction.Calls[key]["error"].Text != result["error"] {
			run.Detail = cmp.Or(run.Detail, err.Error())
		}
		run.Results[trace.Key{Step: i, Rank: ranks.Rank()}] = result
	}
	return part{run.String(), run.Detail}
}

var switches = []string{"enable", "disable", "automatic"}

var tunings = []struct {
	key    string
	values []string
}{
	{"cb_buffer_size", []string{"7", "16", "24", "64", "100", "4096", "1M"}},
	{"cb_nodes", []string{"1", "2", "3", "9"}},
	{"romio_cb_read", switches}, {"romio_cb_write", switches},
	{"romio_ds_read", switches}, {"romio_ds_write", switches},
	{"ind_rd_buffer_size", []string{"5", "16", "100", "4096"}},
	{"ind_wr_buffer_size", []string{"5", "16", "100", "4096"}},
	{"gompio_shared_windows", []string{"disable"}},
}

// HintsFor gives the hints under which a scenario runs, before its own are added.
func (r *Runner) HintsFor(name string) mpiio.Info {
	hints := mpiio.Info{}
	if r.HintSeed != 0 {
		hash := fnv.New64a()
		hash.Write([]byte(name))
		random := mathrand.New(mathrand.NewPCG(r.HintSeed, hash.Sum64()))
		for _, tuning := range tunings {
			if i := random.IntN(len(tuning.values) + 1); i < len(tuning.values) {
				hints[tuning.key] = tuning.values[i]
			}
		}
	}
	maps.Copy(hints, r.Hints)
	return hints
}

// Probe opens a file, collectively, and gives the hints in effect, which name the driver.
func (r *Runner) Probe(ctx context.Context, job *comm.Comm) (mpiio.Info, error) {
	name := []byte(fileName())
	if err := job.Broadcast(ctx, 0, name); err != nil {
		return nil, err
	}
	p := player{driver: r.Driver, hints: r.Hints}
	file, err := mpiio.Open(ctx, job, r.path(job.Rank(), string(name)), mpiio.ReadWrite|mpiio.Create|mpiio.DeleteOnClose, p.options(nil)...)
	if err != nil {
		return nil, err
	}
	return file.Info(), file.Close(ctx)
}
