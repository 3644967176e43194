// Package crun runs scenarios on any MPI library, using only its C compiler and its launcher.
// It compiles once and runs many scenarios in each job, starting a new job after a hang or crash.
package crun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/shlex"

	"github.com/gompio/gompio/internal/conformance/cgen"
	"github.com/gompio/gompio/internal/conformance/judge"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
)

// RanksWord stands for the number of ranks in a launch command.
const RanksWord = "{n}"

// Config names an MPI installation. Commands are split as a shell would, but no shell runs.
type Config struct {
	Compile, Launch string
	// Dir must be reachable by all ranks, and allow programs to run.
	Dir string
	// Timeout is how long a job may make no progress. Zero chooses; see patience.
	Timeout time.Duration
	Hints   func(scenario string) map[string]string
}

// A Runner owns a scratch directory.
type Runner struct {
	Config
	compile, launch []string
	scratch         string
	cases           []*judge.Case // that the program was built for
	patience        patience
}

// New checks the commands and makes the scratch directory.
func New(config Config) (_ *Runner, err error) {
	r := &Runner{Config: config, patience: patience{fixed: config.Timeout, hangs: map[string]int{}}}
	if r.compile, err = command("compiler", config.Compile); err != nil {
		return nil, err
	}
	if r.launch, err = command("launch", config.Launch); err != nil {
		return nil, err
	}
	if !strings.Contains(config.Launch, RanksWord) {
		return nil, fmt.Errorf("the launch command %q needs %s where the number of ranks goes", config.Launch, RanksWord)
	}
	dir, err := filepath.Abs(cmp.Or(config.Dir, os.TempDir()))
	if err == nil {
		r.scratch, err = os.MkdirTemp(dir, "gompio-conform-")
	}
	if err != nil {
		return nil, fmt.Errorf("making a scratch directory: %w", err)
	}
	return r, nil
}

func command(what, text string) ([]string, error) {
	words, err := shlex.Split(text)
	if err == nil && len(words) == 0 {
		err = errors.New("it is empty")
	}
	if err == nil {
		_, err = exec.LookPath(words[0])
	}
	if err != nil {
		return nil, fmt.Errorf("the %s command %q: %w", what, text, err)
	}
	return words, nil
}

// Close removes the scratch directory.
func (r *Runner) Close() error { return os.RemoveAll(r.scratch) }

func (r *Runner) program() string { return filepath.Join(r.scratch, "runner") }

func (r *Runner) build(ctx context.Context, cases []*judge.Case) error {
	r.cases = cases
	source := r.program() + ".c"
	if err := os.WriteFile(source, []byte(cgen.Runner(cases, r.Hints)), 0o644); err != nil {
		return err
	}
	arguments := append(slices.Clone(r.compile[1:]), "-std=gnu99", "-O0", source, "-o", r.program())
	compiler := exec.CommandContext(ctx, r.compile[0], arguments...)
	// A compiler is a tree of processes, of which the first may be a mere script.
	compiler.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	compiler.Cancel = func() error { return syscall.Kill(-compiler.Process.Pid, syscall.SIGTERM) }
	compiler.WaitDelay = stopTime
	if output, err := compiler.CombinedOutput(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("compiling with %q: %w\n%.2000s", r.Compile, err, output))
	}
	return nil
}

// An Identity is what a library says about itself when it opens a file.
type Identity struct{ Library, Component string }

// Identify finds out which library and I/O component the commands really give.
func (r *Runner) Identify(ctx context.Context) (Identity, error) {
	if err := r.build(ctx, nil); err != nil {
		return Identity{}, err
	}
	j, err := r.runJob(ctx, 2, []int{probe}, func(int, *trace.Trace) {})
	if err != nil {
		return Identity{}, err
	}
	if j.finished == 0 {
		return Identity{}, fmt.Errorf("%q could not open a file: %s", r.Launch, j.explanation)
	}
	return Identity{j.library, component(j.library, j.hints)}, nil
}

// component goes by the hints of an open file, since a library can load one of several.
func component(library string, hints map[string]string) string {
	driver, _, _ := strings.Cut(hints["romio_filesystem_type"], ":")
	if driver != "" {
		driver = " (" + strings.ToLower(driver) + ")"
	}
	switch {
	case hints["gompio_version"] != "":
		return "gompio " + hints["gompio_version"] + driver
	case hints["romio_cb_write"] != "" || driver != "":
		return "ROMIO" + driver
	case strings.HasPrefix(library, "Open MPI"):
		return "OMPIO"
	}
	return "unknown"
}

var errEnough = errors.New("no more traces are wanted")

// Run is a judge.Runner. It takes the cases in groups by their number of ranks.
func (r *Runner) Run(ctx context.Context, cases []*judge.Case, each func(*judge.Case, *trace.Trace) bool) error {
	if err := r.build(ctx, cases); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deliver := func(index int, run *trace.Trace) {
		if ctx.Err() == nil && !each(cases[index], run) {
			cancel(errEnough)
		}
	}
	byRanks := make([][]int, scenario.MaxRanks+1)
	for i, c := range cases {
		byRanks[c.Ranks] = append(byRanks[c.Ranks], i)
	}
	var err error
	for ranks := 1; ranks < len(byRanks) && err == nil; ranks++ {
		err = r.runAll(ctx, ranks, byRanks[ranks], deliver)
	}
	if errors.Is(context.Cause(ctx), errEnough) {
		return nil
	}
	return err
}

func (r *Runner) runAll(ctx context.Context, ranks int, queue []int, deliver func(int, *trace.Trace)) error {
	retried := map[int]bool{}
	annotate := func(index int, run *trace.Trace) {
		run.Retried = retried[index]
		deliver(index, run)
	}
	for len(queue) > 0 && ctx.Err() == nil {
		j, err := r.runJob(ctx, ranks, queue, annotate)
		if err != nil {
			return err
		}
		switch queue = queue[j.finished:]; {
		case len(queue) == 0:
		case j.finished == 0 || j.ending == trace.Hang && r.patience.keepsHanging(j.current()):
			if j.ending == trace.Hang {
				r.patience.hung(j.current())
			}
			deliver(queue[0], j.unfinished())
			queue = queue[1:]
		default: // The damage may be an earlier scenario's, so the crash or hang has to recur in a new job.
			retried[queue[0]] = true
		}
	}
	return context.Cause(ctx)
}
