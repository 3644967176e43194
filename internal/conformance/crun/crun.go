// Package crun writes scenarios as C and runs them on any MPI library, using only its compiler and
// its launcher. It compiles once and runs many scenarios in each job, starting a new job after a
// hang or crash. Repro writes one scenario, with the same MPI calls, as a program that checks itself.
package crun

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/google/shlex"

	"github.com/gompio/gompio/internal/conformance/suite"
	"github.com/gompio/gompio/internal/conformance/trace"
)

// RanksWord stands for the number of ranks in a launch command.
const RanksWord = "{n}"

// Config names an MPI installation. Commands are split as a shell would, but no shell runs.
type Config struct {
	Compile, Launch string
	// Dir must be reachable by all ranks, and allow programs to run.
	Dir string
	// Timeout is how long a job may make no progress. Zero chooses; see timeouts.
	Timeout time.Duration
	Hints   func(scenario string) map[string]string
}

// A Runner owns a directory under Dir, which holds the program and the scenarios' files.
type Runner struct {
	Config
	// Library and Component are what the commands really give.
	Library, Component string

	compile, launch []string
	dir, program    string
	cases           []*suite.Case // that the program was built for
	timeouts        timeouts
	stopping        sync.WaitGroup
}

// New checks the commands and opens a file with them.
func New(ctx context.Context, config Config) (_ *Runner, err error) {
	r := &Runner{Config: config, timeouts: timeouts{fixed: config.Timeout, hung: map[string]stall{}}}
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
		r.dir, err = os.MkdirTemp(dir, "gompio-conform-")
	}
	if err != nil {
		return nil, fmt.Errorf("making a scratch directory: %w", err)
	}
	if err := r.identify(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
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

// Close waits for the jobs to end and removes the directory.
func (r *Runner) Close() error {
	r.stopping.Wait()
	return os.RemoveAll(r.dir)
}

func programPrefix(dir string) string { return filepath.Base(dir) + "-" }

// build compiles on this host. The ranks may share nothing else, so the program then goes to the
// directory under test, whole and under a name that no client has seen.
func (r *Runner) build(ctx context.Context, source string) error {
	local, err := os.MkdirTemp("", "gompio-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(local)
	built := filepath.Join(local, "runner")
	if err := os.WriteFile(built+".c", []byte(source), 0o644); err != nil {
		return err
	}
	compiler := exec.CommandContext(ctx, r.compile[0], append(slices.Clone(r.compile[1:]), "-std=gnu99", "-O0", "-pthread", built+".c", "-o", built)...)
	// A compiler is a tree of processes, of which the first may be a mere script.
	compiler.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	compiler.Cancel = func() error { return syscall.Kill(-compiler.Process.Pid, syscall.SIGTERM) }
	compiler.WaitDelay = stopTime
	if output, err := compiler.CombinedOutput(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("compiling with %q: %w\n%.2000s", r.Compile, err, output))
	}
	program, err := os.ReadFile(built)
	if err != nil {
		return fmt.Errorf("%q made no program: %w", r.Compile, err)
	}
	r.program = filepath.Join(r.dir, programPrefix(r.dir)+rand.Text()[:6])
	file, err := os.OpenFile(r.program, os.O_WRONLY|os.O_CREATE, 0o755)
	if err != nil {
		return err
	}
	_, err = file.Write(program)
	return errors.Join(err, file.Sync(), file.Close())
}

func (r *Runner) identify(ctx context.Context) error {
	if err := r.build(ctx, runnerSource([]string{probeBody(r.Hints(""))})); err != nil {
		return err
	}
	j, err := r.runJob(ctx, 2, 0, 1, func(int, *trace.Trace) {})
	if err != nil {
		return err
	}
	if j.next == 0 {
		return fmt.Errorf("%q could not open a file: %s", r.Launch, j.why)
	}
	r.Library, r.Component = j.library, component(j.library, j.hints)
	if r.Hints("")["gompio_driver"] != "" && !strings.HasPrefix(r.Component, "gompio") {
		return fmt.Errorf("only gompio takes the hint gompio_driver, which --driver sets, and this is %s with %s", r.Library, r.Component)
	}
	return nil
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

// Run is a suite.Runner. It takes the cases in the order of their numbers of ranks.
func (r *Runner) Run(ctx context.Context, cases []*suite.Case, each func(*suite.Case, *trace.Trace) bool) error {
	r.cases = slices.SortedStableFunc(slices.Values(cases), func(a, b *suite.Case) int { return a.Ranks - b.Ranks })
	var bodies []string
	for _, c := range r.cases {
		bodies = append(bodies, tracedBody(c, r.Hints(c.Name)))
	}
	if err := r.build(ctx, runnerSource(bodies, cases...)); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	retried := -1
	deliver := func(index int, run *trace.Trace) {
		if run.Retried = index == retried; ctx.Err() == nil && !each(r.cases[index], run) {
			cancel(errEnough)
		}
	}
	for next := 0; next < len(r.cases) && ctx.Err() == nil; {
		ranks, end := r.cases[next].Ranks, next
		for end < len(r.cases) && r.cases[end].Ranks == ranks {
			end++
		}
		j, err := r.runJob(ctx, ranks, next, end, deliver)
		switch {
		case err != nil:
			cancel(err)
		case j.next == end:
			next = end
		case j.next == next || j.ending == trace.Hang && r.timeouts.known(j.situation):
			if j.ending == trace.Hang {
				r.timeouts.record(j.situation, j.stall)
			}
			run := j.run(j.next)
			run.Ending, run.Detail = j.ending, j.why
			deliver(j.next, run)
			next = j.next + 1
		default: // The damage may be an earlier scenario's, so the crash or hang has to recur in a new job.
			next, retried = j.next, j.next
		}
	}
	if err := context.Cause(ctx); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}
