package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/launch"
	"github.com/gompio/gompio/internal/conformance/crun"
	"github.com/gompio/gompio/internal/conformance/gorun"
	"github.com/gompio/gompio/internal/conformance/suite"
)

// conformRanks is how many ranks the built-in and the generated scenarios need.
const conformRanks = 4

// A conformTarget is the system under test.
type conformTarget struct {
	library, component string
	native             bool // gompio's Go API, which must also keep to ROMIO's conventions
	prints             bool // true on one rank of a job
	run                suite.Runner
}

// conformFlags choose the system under test.
type conformFlags struct {
	runner           gorun.Runner
	compile, launch  string
	provider, driver string
	hints            []string
}

func (s *conformFlags) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&s.runner.Dir, "dir", "", "make the test files in this `directory`, which all ranks must reach (default: the temporary one)")
	flags.StringVar(&s.compile, "mpicc", "", "check the MPI library of this C compiler `command`")
	flags.StringVar(&s.launch, "launch", "", "that library's launch `command`, with {n} for the number of ranks")
	flags.StringVar(&s.provider, "provider", "", "check gompio on local processes that talk through this `provider`, such as shm or tcp")
	flags.StringVar(&s.driver, "driver", "", "force gompio's file-system `driver`, such as ufs, nfs or lustre")
	s.addHintFlags(command)
	flags.DurationVar(&s.runner.Timeout, "timeout", 0, "call it a hang after this long without progress (default: 1m for gompio; for an MPI library 30s, or 10s of all ranks spinning, and less in a situation that has hung before)")
	command.MarkFlagsRequiredTogether("mpicc", "launch")
	command.MarkFlagsMutuallyExclusive("mpicc", "provider")
}

func (s *conformFlags) addHintFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&s.hints, "hint", nil, "pass this `key=value` to every open")
	flags.Uint64Var(&s.runner.HintSeed, "random-hints", 0, "give each scenario tuning hints drawn from this nonzero `seed`")
}

// with calls body with the system, on each of its ranks if it is gompio.
func (s *conformFlags) with(command *cobra.Command, body func(context.Context, *conformTarget) error) error {
	if err := s.complete(command); err != nil {
		return err
	}
	if s.provider != "" && s.provider != "local" { // goroutine ranks need no processes
		return s.relaunch(command)
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A closed output becomes an error of Printer, so that the ranks and files are still cleared away.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// A failed scenario must not look like a failed rank, which would end the job early.
	var failed atomic.Bool
	err := s.start(ctx, func(ctx context.Context, system *conformTarget) error {
		err := body(ctx, system)
		if errors.Is(err, conformFailed) {
			failed.Store(true)
			return nil
		}
		return err
	})
	switch {
	case err != nil:
		return cmp.Or(context.Cause(ctx), err)
	case failed.Load():
		return conformFailed
	}
	return nil
}

func (s *conformFlags) start(ctx context.Context, body func(context.Context, *conformTarget) error) error {
	if s.compile != "" {
		mpi, err := crun.New(ctx, crun.Config{Compile: s.compile, Launch: s.launch, Dir: s.runner.Dir, Timeout: s.runner.Timeout, Hints: s.runner.HintsFor})
		if err != nil {
			return err
		}
		defer mpi.Close()
		return body(ctx, &conformTarget{library: mpi.Library, component: mpi.Component, prints: true, run: mpi.Run})
	}
	return comm.Run(ctx, conformRanks, func(ctx context.Context, job *comm.Comm) error {
		hints, err := s.runner.Probe(ctx, job)
		run := s.runner.InJob(job)
		if job.Provider() == "local" { // one goroutine does the bookkeeping, and starts ranks as it needs them
			run = s.runner.Local
		}
		if err != nil || job.Provider() == "local" && job.Rank() > 0 {
			return err
		}
		driver, _, _ := strings.Cut(hints["romio_filesystem_type"], ":")
		component := fmt.Sprintf("mpiio (%s driver, %s provider)", strings.ToLower(driver), job.Provider())
		return body(ctx, &conformTarget{"gompio " + hints["gompio_version"], component, true, job.Rank() == 0, run})
	})
}

func (s *conformFlags) complete(command *cobra.Command) error {
	if command.Flags().Changed("mpicc") && s.compile == "" {
		return errors.New("--mpicc is empty")
	}
	if s.runner.Timeout < 0 {
		return fmt.Errorf("--timeout %v is negative", s.runner.Timeout)
	}
	s.runner.Hints = map[string]string{}
	if s.driver != "" {
		s.hints = append(s.hints, "gompio_driver="+s.driver)
	}
	for _, hint := range s.hints {
		key, value, _ := strings.Cut(hint, "=")
		if key == "" || value == "" {
			return fmt.Errorf("--hint %q is not of the form key=value", hint)
		}
		s.runner.Hints[key] = value
	}
	return nil
}

// relaunch runs this same command line as a job of processes.
func (s *conformFlags) relaunch(command *cobra.Command) error {
	arguments := slices.Clone(os.Args[1:])
	end := slices.Index(append(arguments, "--"), "--")
	arguments = slices.Insert(arguments, end, "--provider=") // the last value of a flag counts
	err := runSelf(command, conformRanks, arguments, launch.ProviderVariable+"="+s.provider)
	if status, ended := errors.AsType[exitStatus](err); ended && status != conformFailed {
		return exitStatus(couldNotRun)
	}
	return err
}
