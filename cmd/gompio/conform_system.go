package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gompio/gompio/internal/conformance/oracle"
)

// conformSystem holds the flags that choose the system under test.
type conformSystem struct {
	options          oracle.Options
	provider, driver string
	hints            []string
}

func (s *conformSystem) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&s.options.Dir, "dir", "", "make the test files in this `directory`, which all ranks must reach (default: the temporary one)")
	flags.StringVar(&s.options.Compile, "mpicc", "", "check the MPI library of this C compiler `command`")
	flags.StringVar(&s.options.Launch, "launch", "", "that library's launch `command`, with {n} for the number of ranks")
	flags.StringVar(&s.provider, "provider", "", "check gompio on local processes that talk through this `provider`, such as shm or tcp")
	flags.StringVar(&s.driver, "driver", "", "force gompio's file-system `driver`, such as ufs, nfs or lustre")
	flags.StringArrayVar(&s.hints, "hint", nil, "pass this `key=value` to every open")
	flags.Uint64Var(&s.options.HintSeed, "random-hints", 0, "give each scenario tuning hints drawn from this nonzero `seed`")
	flags.DurationVar(&s.options.Timeout, "timeout", 0, "call it a hang after this long without progress (default: 1m for gompio; 20s for an MPI library, and less for a kind of call that keeps hanging)")
	command.MarkFlagsRequiredTogether("mpicc", "launch")
	command.MarkFlagsMutuallyExclusive("mpicc", "provider")
}

// with calls body with the system, on each of its ranks if it is gompio.
func (s *conformSystem) with(command *cobra.Command, body func(context.Context, *oracle.System) error) error {
	if err := s.complete(command); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A closed output becomes an error of Printer, so that the ranks and files are still cleared away.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if s.provider != "" && s.provider != "local" { // goroutine ranks need no processes
		return s.relaunch(ctx, command)
	}
	// A failed scenario must not look like a failed rank, which would end the job early.
	var failed atomic.Bool
	err := oracle.With(ctx, s.options, func(ctx context.Context, system *oracle.System) error {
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

func (s *conformSystem) complete(command *cobra.Command) error {
	if command.Flags().Changed("mpicc") && s.options.Compile == "" {
		return errors.New("--mpicc is empty")
	}
	if s.options.Timeout < 0 {
		return fmt.Errorf("--timeout %v is negative", s.options.Timeout)
	}
	s.options.Hints = map[string]string{}
	for _, hint := range s.hints {
		key, value, _ := strings.Cut(hint, "=")
		if key == "" || value == "" {
			return fmt.Errorf("--hint %q is not of the form key=value", hint)
		}
		s.options.Hints[key] = value
	}
	if s.driver != "" {
		s.options.Hints["gompio_driver"] = s.driver
	}
	return nil
}

// relaunch runs this same command line as a job of processes.
func (s *conformSystem) relaunch(ctx context.Context, command *cobra.Command) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	arguments := slices.Clone(os.Args[1:])
	end := slices.Index(append(arguments, "--"), "--")
	arguments = slices.Insert(arguments, end, "--provider=") // the last value of a flag counts
	job := exec.CommandContext(ctx, self, append([]string{"run", "-n", strconv.Itoa(oracle.JobRanks), self}, arguments...)...)
	job.Env = append(os.Environ(), "GOMPIO_PROVIDER="+s.provider)
	job.Stdout, job.Stderr = command.OutOrStdout(), command.ErrOrStderr()
	job.Cancel = func() error { return job.Process.Signal(syscall.SIGTERM) }
	err = job.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if exit.ExitCode() == int(conformFailed) {
			return conformFailed
		}
		return exitStatus(couldNotRun)
	}
	return err
}
