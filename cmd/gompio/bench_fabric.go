package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/gompio/gompio/cmd/gompio/internal/fabricbench"
	"github.com/gompio/gompio/comm"
)

type fabricBench struct {
	benchJob
	options fabricbench.Options
	largest string
	json    bool
}

func init() {
	var b fabricBench
	command := &cobra.Command{
		Use:   "fabric",
		Short: "Measure latency and bandwidth between ranks",
		Long: `Measure one-way latency and streaming bandwidth by message size, as osu_latency and osu_bw do,
between rank 0 and the first rank of another node (rank 1 if there is none). A size is flagged
as a cliff if it has over 3 times the latency, or under 1/2.5 of the bandwidth, of half that size.

With --all-pairs, measure every pair of ranks instead, and name each link that is over 4 times
slower than the good links of its kind. A megabyte is 10^6 bytes.`,
		Example: `  gompio bench fabric -n 2
  GOMPIO_PROVIDER=tcp gompio bench fabric --json
  mpiexec -n 16 gompio bench fabric --all-pairs`,
		Args: cobra.NoArgs,
		RunE: b.execute,
	}
	b.addFlags(command)
	command.Flags().BoolVar(&b.options.AllPairs, "all-pairs", false, "measure every pair of ranks and name slow links")
	command.Flags().StringVar(&b.largest, "max-size", "4MiB", "the largest message")
	command.Flags().DurationVar(&b.options.Budget, "time", 50*time.Millisecond, "roughly how long to measure each figure")
	command.Flags().BoolVar(&b.json, "json", false, "print JSON")
	benchCommand.AddCommand(command)
}

func (b *fabricBench) execute(command *cobra.Command, _ []string) error {
	largest, err := humanize.ParseBytes(b.largest)
	if err != nil || largest < 1 || largest > fabricbench.MostBytes {
		return fmt.Errorf("--max-size %q: want a size from 1 to 1GiB, such as 64KiB", b.largest)
	}
	if b.options.Budget <= 0 {
		return fmt.Errorf("--time %v: want a positive time", b.options.Budget)
	}
	b.options.Largest = int(largest)
	return b.run(command, func(ctx context.Context, c *comm.Comm) error {
		report, err := fabricbench.Run(ctx, c, b.options)
		if err != nil || c.Rank() != 0 {
			return err
		}
		if b.json {
			return json.NewEncoder(command.OutOrStdout()).Encode(report)
		}
		_, err = fmt.Fprint(command.OutOrStdout(), report)
		return err
	})
}
