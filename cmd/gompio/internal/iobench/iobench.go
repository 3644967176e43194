// Package iobench runs the workloads of bench/iobench.c through the public Go API, with the
// same sizes, checks, timing rule and output line.
package iobench

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gompio/gompio/comm"
)

// mostTimes bounds the repeats and the scale, so that no size overflows.
const mostTimes = 100_000

// A Plan says what to run, and where.
type Plan struct {
	dir       string
	workloads []workload
	repeats   int
	scale     int
}

// A Result is the outcome of one workload. Times are medians over the repeats.
type Result struct {
	Workload     string  `json:"workload"`
	MiB          float64 `json:"mib"`
	WriteSeconds float64 `json:"write_seconds"`
	ReadSeconds  float64 `json:"read_seconds"`
	PeakMiB      int64   `json:"peak_rss_mib"`
}

// String returns the line that iobench.c prints.
func (r Result) String() string {
	return fmt.Sprintf("%-11s %8.2f %9.5f %9.5f %6d", r.Workload, r.MiB, r.WriteSeconds, r.ReadSeconds, r.PeakMiB)
}

// Names lists the workloads in the order in which they run by default.
func Names() []string {
	names := make([]string, len(workloads))
	for i, w := range workloads {
		names[i] = w.name
	}
	return names
}

// NewPlan checks the names (none: all workloads), and reads IOBENCH_REPS and IOBENCH_SCALE.
func NewPlan(dir string, names []string) (*Plan, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", dir)
	}
	if len(names) == 0 {
		names = Names()
	}
	plan := &Plan{dir: dir}
	for _, name := range names {
		i := slices.Index(Names(), name)
		if i < 0 {
			return nil, fmt.Errorf("no workload %q; there are: %s", name, strings.Join(Names(), ", "))
		}
		plan.workloads = append(plan.workloads, workloads[i])
	}
	var repeatsErr, scaleErr error
	plan.repeats, repeatsErr = setting("IOBENCH_REPS", 5)
	plan.scale, scaleErr = setting("IOBENCH_SCALE", 1)
	return plan, errors.Join(repeatsErr, scaleErr)
}

func setting(variable string, unset int) (int, error) {
	text := strings.TrimSpace(os.Getenv(variable))
	if text == "" {
		return unset, nil
	}
	value, err := strconv.Atoi(text)
	if err != nil || value < 1 || value > mostTimes {
		return 0, fmt.Errorf("%s=%q: want a whole number from 1 to %d", variable, text, mostTimes)
	}
	return value, nil
}

// Run is collective. Rank 0 calls report after each workload.
func (p *Plan) Run(ctx context.Context, c *comm.Comm, report func(Result) error) error {
	for _, w := range p.workloads {
		if w.name == "block3d" && c.Size() > block3dWidth {
			return fmt.Errorf("block3d takes at most %d ranks", block3dWidth)
		}
		result, err := p.measure(ctx, c, w)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		if c.Rank() == 0 {
			if err := report(result); err != nil {
				return err
			}
		}
		debug.FreeOSMemory() // as free does, or the peak would add up the workloads' buffers
	}
	return nil
}

func (p *Plan) measure(ctx context.Context, c *comm.Comm, w workload) (Result, error) {
	j := w.make(place{int64(c.Rank()), int64(c.Size()), int64(p.scale)})
	path := filepath.Join(p.dir, "iobench."+w.name)
	if c.Rank() == 0 {
		defer os.Remove(path)
	}
	back := make([]int64, len(j.words))
	runtime.GC() // the garbage of the set-up is not the engine's to collect
	writes, reads := make([]time.Duration, p.repeats), make([]time.Duration, p.repeats)
	for r := range p.repeats {
		var err error
		if writes[r], err = j.writeAndCheck(ctx, c, path); err != nil {
			return Result{}, err
		}
		fillWithGhosts(back)
		if reads[r], err = j.timedPass(ctx, c, path, back, reading); err != nil {
			return Result{}, err
		}
		if err := j.checkRead(ctx, c, back); err != nil {
			return Result{}, err
		}
	}
	peak, err := peakMiB(ctx, c)
	return Result{w.name, float64(j.fileWords) / mibWords, median(writes), median(reads), peak}, err
}

func (j *job) writeAndCheck(ctx context.Context, c *comm.Comm, path string) (time.Duration, error) {
	if c.Rank() == 0 {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
	}
	took, err := j.timedPass(ctx, c, path, j.words, writing)
	if err == nil && c.Rank() == 0 {
		err = j.checkFile(path)
	}
	return took, err
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds()
}

// peakMiB returns the greatest peak resident size of any rank.
func peakMiB(ctx context.Context, c *comm.Comm) (int64, error) {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		return 0, err
	}
	mib := usage.Maxrss >> 10
	if runtime.GOOS == "darwin" { // counts bytes, not KiB
		mib >>= 10
	}
	return greatest(ctx, c, mib)
}
