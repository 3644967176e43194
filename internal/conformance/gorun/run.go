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
	"time"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/conformance/suite"
	"github.com/gompio/gompio/internal/conformance/trace"
	"github.com/gompio/gompio/mpiio"
)

// A Runner says where and how scenarios run. Its zero value uses the temporary directory.
type Runner struct {
	Dir         string
	RankDir     func(rank int) string // replaces Dir
	Driver      driver.Driver
	Hints       mpiio.Info
	HintSeed    uint64        // not zero: each scenario gets tuning hints drawn from this
	MaxFileSize int64         // not zero: skip scenarios with larger files
	Timeout     time.Duration // for one call
}

// Local is a suite.Runner that starts goroutine ranks for each scenario.
func (r *Runner) Local(ctx context.Context, cases []*suite.Case, each func(*suite.Case, *trace.Trace) bool) error {
	return r.OnNewRanks(func(ctx context.Context, ranks int, body func(context.Context, *comm.Comm) error) error {
		return comm.RunLocal(ctx, ranks, body)
	})(ctx, cases, each)
}

// OnNewRanks runs each scenario on ranks that start makes in this process.
func (r *Runner) OnNewRanks(start func(context.Context, int, func(context.Context, *comm.Comm) error) error) suite.Runner {
	return r.oneByOne(func(ctx context.Context, c *suite.Case, name string) ([]part, error) {
		parts := make([]part, c.Ranks)
		err := start(ctx, c.Ranks, func(ctx context.Context, ranks *comm.Comm) error {
			parts[ranks.Rank()] = r.runRank(ctx, ranks, c, name)
			return nil
		})
		return parts, cmp.Or(ctx.Err(), err)
	})
}

// InJob runs each scenario on the first ranks of a job. That is collective, and every rank gets
// the whole traces.
func (r *Runner) InJob(job *comm.Comm) suite.Runner {
	return r.oneByOne(func(ctx context.Context, c *suite.Case, name string) ([]part, error) {
		if c.Ranks > job.Size() {
			return []part{{string(trace.Skipped), fmt.Sprintf("needs %d ranks", c.Ranks)}}, nil
		}
		shared := []byte(name)
		if err := job.Broadcast(ctx, 0, shared); err != nil {
			return nil, err
		}
		ranks, err := job.Split(ctx, min(job.Rank()/c.Ranks, 1), job.Rank())
		if err != nil {
			return nil, err
		}
		parts := make([]part, c.Ranks)
		if job.Rank() < c.Ranks {
			parts[job.Rank()] = r.runRank(ctx, ranks, c, string(shared))
		}
		_ = ranks.Free() // after a hang it fails too, and the trace says why
		for rank := 0; rank < c.Ranks && err == nil; rank++ {
			err = broadcast(ctx, job, rank, &parts[rank])
		}
		return parts, err
	})
}

// A part is one rank's share of a trace.
type part struct{ Text, Detail string }

func (r *Runner) oneByOne(runCase func(ctx context.Context, c *suite.Case, name string) ([]part, error)) suite.Runner {
	return func(ctx context.Context, cases []*suite.Case, each func(*suite.Case, *trace.Trace) bool) error {
		for _, c := range cases {
			run, parts, err := trace.New(), []part{{string(trace.Skipped), fmt.Sprintf("needs a file of %d bytes", c.Prediction.PeakSize)}}, error(nil)
			if r.MaxFileSize == 0 || c.Prediction.PeakSize <= r.MaxFileSize {
				parts, err = runCase(ctx, c, fileName())
			}
			for _, p := range parts {
				err, run.Detail = cmp.Or(err, run.Add(p.Text)), cmp.Or(run.Detail, p.Detail)
			}
			if err != nil {
				return fmt.Errorf("scenario %s: %w", c.Name, err)
			}
			if !each(c, run) {
				break
			}
		}
		return nil
	}
}

func broadcast(ctx context.Context, job *comm.Comm, root int, p *part) error {
	message, _ := json.Marshal(p) // strings always encode
	length := binary.BigEndian.AppendUint32(nil, uint32(len(message)))
	if err := job.Broadcast(ctx, root, length); err != nil {
		return err
	}
	if job.Rank() != root {
		message = make([]byte, binary.BigEndian.Uint32(length))
	}
	return cmp.Or(job.Broadcast(ctx, root, message), json.Unmarshal(message, p))
}

func fileName() string { return "gompio-conform-" + rand.Text()[:12] }

func (r *Runner) path(rank int, name string) string {
	dir := r.Dir
	if r.RankDir != nil {
		dir = r.RankDir(rank)
	}
	return filepath.Join(cmp.Or(dir, os.TempDir()), name)
}

var errHang = errors.New("no progress")

// runRank makes one rank's calls.
func (r *Runner) runRank(ctx context.Context, ranks *comm.Comm, c *suite.Case, name string) part {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := cmp.Or(r.Timeout, time.Minute)
	watchdog := time.AfterFunc(timeout, func() { cancel(errHang) })
	defer watchdog.Stop()
	p := &interpreter{ctx: ctx, ranks: ranks, driver: r.Driver, path: r.path(ranks.Rank(), name), hints: r.HintsFor(c.Name)}
	p.oneClient = r.RankDir == nil && ranks.Provider() == "local"
	defer p.cleanUp()
	run := trace.New()
	for key, op := range c.Ops() {
		if key.Rank != ranks.Rank() {
			continue
		}
		watchdog.Reset(timeout)
		result, err := p.do(op)
		if c.FollowsFixture(key.Step) {
			p.dropCache()
		}
		if errors.Is(context.Cause(ctx), errHang) {
			run.Ending, run.Detail = trace.Hang, fmt.Sprintf("no progress for %v", timeout)
			break
		}
		if result == nil {
			run.Detail = err.Error()
			cancel(err) // so that cleaning up releases the other ranks
			break
		}
		if err != nil && c.Prediction.Calls[key]["error"].Text != result["error"] {
			run.Detail = cmp.Or(run.Detail, err.Error())
		}
		run.Results[key] = result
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
func (r *Runner) HintsFor(name string) map[string]string {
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
	p := interpreter{driver: r.Driver, hints: r.Hints}
	file, err := mpiio.Open(ctx, job, r.path(job.Rank(), string(name)), mpiio.ReadWrite|mpiio.Create|mpiio.DeleteOnClose, p.options(p.hints)...)
	if err != nil {
		return nil, err
	}
	return file.Info(), file.Close(ctx)
}
