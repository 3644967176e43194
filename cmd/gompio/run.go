package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/gompio/gompio/internal/comm/launch"
)

func init() {
	var job launch.Job
	command := &cobra.Command{
		Use:   "run -n RANKS PROGRAM [ARGUMENT...]",
		Short: "Start a program as several processes on this machine",
		Long: `Run starts RANKS copies of a program, which find each other through comm.Run and talk over
shared memory. It serves them PMI-1, so the same binary also runs under MPICH's mpiexec and srun.

The ranks write to this command's output, and rank 0 reads its input. Signals are passed on to all
ranks, and a second interrupt kills them. When a rank fails, the others get the grace period to close
their files, and are then ended. The exit status is that of the first rank to fail by itself, or 128
plus the number of the signal that killed it.`,
		Example: `  gompio run -n 4 ./simulate --steps 100
  GOMPIO_VERBOSE=1 gompio run -n 2 --grace 30s ./simulate`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("run needs a program, as in: gompio run -n 4 ./simulate")
			}
			if job.Grace < 0 {
				return fmt.Errorf("--grace %v is negative", job.Grace)
			}
			job.Command, job.Grace, job.Stdin = args, max(job.Grace, time.Nanosecond), cmd.InOrStdin()
			return runJob(cmd, job)
		},
	}
	command.Flags().SetInterspersed(false)
	command.Flags().IntVarP(&job.Ranks, "ranks", "n", 1, "number of processes")
	command.Flags().DurationVar(&job.Grace, "grace", launch.DefaultGrace, "how long the others may run after a rank has failed")
	rootCommand.AddCommand(command)
}

// runJob gives a job the command's output, and returns its exit status as an error.
func runJob(command *cobra.Command, job launch.Job) error {
	job.Stdout, job.Stderr = command.OutOrStdout(), command.ErrOrStderr()
	status, err := launch.Run(command.Context(), job)
	if err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
}

// runSelf starts this program again, as a job of local processes.
func runSelf(command *cobra.Command, ranks int, arguments []string, env ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return runJob(command, launch.Job{Ranks: ranks, Command: append([]string{self}, arguments...), Env: env})
}
