package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/launch"
)

// A benchJob is the set of ranks that a bench command runs on.
type benchJob struct{ ranks int }

func (j *benchJob) addFlags(command *cobra.Command) {
	command.Flags().IntVarP(&j.ranks, "ranks", "n", 2, "processes to start; under a launcher, its job is used")
}

// run calls body on every rank of the launcher's job. Without a launcher, it starts this command
// line again as a job of local processes.
func (j *benchJob) run(command *cobra.Command, body func(context.Context, *comm.Comm) error) error {
	if j.ranks < 1 {
		return fmt.Errorf("-n %d: want at least 1 rank", j.ranks)
	}
	if launch.Launched() || launch.NamedProvider() == "local" {
		return comm.Run(command.Context(), j.ranks, func(ctx context.Context, c *comm.Comm) error {
			if command.Flags().Changed("ranks") && j.ranks != c.Size() {
				return fmt.Errorf("-n %d, but the launcher started %d ranks; leave -n out", j.ranks, c.Size())
			}
			return body(ctx, c)
		})
	}
	return runSelf(command, j.ranks, os.Args[1:])
}
