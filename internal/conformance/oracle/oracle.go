// Package oracle puts a system under test behind one interface: gompio through its Go API, or
// any MPI library through C. Its subpackages hold the scenario format, the model and the judge.
package oracle

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/conformance/crun"
	"github.com/gompio/gompio/internal/conformance/gorun"
	"github.com/gompio/gompio/internal/conformance/judge"
	"github.com/gompio/gompio/internal/conformance/trace"
)

// JobRanks is how many ranks the built-in and the generated scenarios need.
const JobRanks = 4

// Options choose a system and say how to run it.
type Options struct {
	// Compile and Launch name an MPI library. Without them the system is gompio.
	Compile, Launch string
	Dir             string
	Hints           map[string]string
	HintSeed        uint64
	Timeout         time.Duration
}

// A System runs scenarios.
type System struct {
	Library, Component string
	// Native says that this is gompio's Go API, which must also keep to ROMIO's conventions.
	Native bool
	// Speaks is true on the one rank of a job that should print.
	Speaks bool
	Run    judge.Runner
}

// With calls body with the chosen system. For gompio in a launcher's job it does so on each
// rank, and all see the same traces.
func With(ctx context.Context, options Options, body func(context.Context, *System) error) error {
	runner := &gorun.Runner{
		Dir: func(int) string { return options.Dir }, Hints: options.Hints, HintSeed: options.HintSeed, Timeout: options.Timeout,
	}
	if options.Compile != "" {
		return withMPI(ctx, crun.Config{
			Compile: options.Compile, Launch: options.Launch, Dir: options.Dir, Timeout: options.Timeout,
			Hints: func(name string) map[string]string { return runner.HintsFor(name) },
		}, body)
	}
	return comm.Run(ctx, JobRanks, func(ctx context.Context, job *comm.Comm) error {
		hints, err := runner.Probe(ctx, job)
		if err != nil {
			return err
		}
		run := func(ctx context.Context, c *judge.Case) (*trace.Trace, error) { return runner.RunInJob(ctx, job, c) }
		if job.Provider() == "local" { // one goroutine does the bookkeeping, and starts ranks as it needs them
			if job.Rank() > 0 {
				return nil
			}
			run = func(ctx context.Context, c *judge.Case) (*trace.Trace, error) {
				return runner.Run(ctx, gorun.Goroutines, c)
			}
		}
		driver, _, _ := strings.Cut(hints["romio_filesystem_type"], ":")
		return body(ctx, &System{
			Library:   "gompio " + hints["gompio_version"],
			Component: fmt.Sprintf("mpiio (%s driver, %s provider)", strings.ToLower(driver), job.Provider()),
			Native:    true, Speaks: job.Rank() == 0, Run: oneByOne(run),
		})
	})
}

func oneByOne(play func(context.Context, *judge.Case) (*trace.Trace, error)) judge.Runner {
	return func(ctx context.Context, cases []*judge.Case, each func(*judge.Case, *trace.Trace) bool) error {
		for _, c := range cases {
			run, err := play(ctx, c)
			if err != nil || !each(c, run) {
				return err
			}
		}
		return nil
	}
}

func withMPI(ctx context.Context, config crun.Config, body func(context.Context, *System) error) error {
	runner, err := crun.New(config)
	if err != nil {
		return err
	}
	defer runner.Close()
	identity, err := runner.Identify(ctx)
	if err != nil {
		return err
	}
	if config.Hints("")["gompio_driver"] != "" && !strings.HasPrefix(identity.Component, "gompio") {
		return fmt.Errorf("only gompio takes the hint gompio_driver, which --driver sets, and this is %s with %s", identity.Library, identity.Component)
	}
	return body(ctx, &System{Library: identity.Library, Component: identity.Component, Speaks: true, Run: runner.Run})
}
