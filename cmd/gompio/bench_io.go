package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gompio/gompio/cmd/gompio/internal/iobench"
	"github.com/gompio/gompio/comm"
)

type ioBench struct {
	benchJob
	profile string
	json    bool
}

func init() {
	var b ioBench
	command := &cobra.Command{
		Use:   "io DIR [WORKLOAD...]",
		Short: "Time and check parallel writes and reads in a directory",
		Long: `Time and check the workloads of bench/iobench.c through the Go API. The default is all of them:

  ` + strings.Join(iobench.Names(), " ") + `

Each prints one line: its name, MiB, seconds to write, seconds to read, and the peak resident MiB
of a rank. A time runs from open to close on a new file, without fsync, and is the median over
the repeats of the slowest rank. IOBENCH_REPS (default 5) sets the repeats, and IOBENCH_SCALE
(default 1) multiplies the sizes. It replaces and then removes DIR/iobench.WORKLOAD.
A wrong byte exits with 1.`,
		Example: `  gompio bench io -n 2 /tmp block3d cyclic1k
  mpiexec -n 16 gompio bench io /scratch`,
		Args: cobra.MinimumNArgs(1),
		RunE: b.execute,
	}
	b.addFlags(command)
	command.Flags().StringVar(&b.profile, "cpuprofile", "", "write each rank's CPU profile to `PREFIX`.RANK.prof")
	command.Flags().BoolVar(&b.json, "json", false, "print each line as JSON")
	benchCommand.AddCommand(command)
}

func (b *ioBench) execute(command *cobra.Command, args []string) error {
	plan, err := iobench.NewPlan(args[0], args[1:])
	if err != nil {
		return err
	}
	report := func(result iobench.Result) (err error) {
		if b.json {
			return json.NewEncoder(command.OutOrStdout()).Encode(result)
		}
		_, err = fmt.Fprintln(command.OutOrStdout(), result)
		return err
	}
	err = b.run(command, func(ctx context.Context, c *comm.Comm) error {
		return b.profiled(c, func() error { return plan.Run(ctx, c, report) })
	})
	if errors.Is(err, iobench.ErrWrongData) {
		command.PrintErrln("gompio:", err)
		return exitStatus(1)
	}
	return err
}

func (b *ioBench) profiled(c *comm.Comm, work func() error) error {
	if b.profile == "" || c.Provider() == "local" && c.Rank() > 0 { // goroutine ranks share one profile
		return work()
	}
	file, err := os.Create(fmt.Sprintf("%s.%d.prof", b.profile, c.Rank()))
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}
