package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gompio/gompio/internal/conformance/generate"
	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/suite"
)

type fuzzRun struct {
	system        conformFlags
	seed          uint64
	count, shrink uint32
	save          string
}

func newFuzzCommand() *cobra.Command {
	var run fuzzRun
	command := &cobra.Command{
		Use:   "fuzz",
		Short: "Compare a system with the model on generated scenarios, and shrink its failures",
		Long: `Generates legal scenarios that lean to the edges: the end of the file, holes, append, empty ranks
and odd bounds. It lists those that fail, then shrinks the first failure of each cause and prints it
as a scenario file. One seed always gives the same scenarios.`,
		Example: `  gompio conform fuzz --seed 1 --count 5000
  gompio conform fuzz --seed 1 --mpicc mpicc --launch 'mpiexec -n {n}' --save findings`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if run.count == 0 {
				return errors.New("--count 0 would check nothing")
			}
			return run.system.with(command, func(ctx context.Context, system *conformTarget) error {
				return run.fuzz(ctx, system, conformPrinter(command, system, true))
			})
		},
	}
	run.system.addFlags(command)
	flags := command.Flags()
	flags.Uint64Var(&run.seed, "seed", 1, "generate the scenarios of this `number`")
	flags.Uint32Var(&run.count, "count", 500, "run this `many` scenarios")
	flags.Uint32Var(&run.shrink, "shrink", 5, "shrink at most this `many` kinds of failure")
	flags.StringVar(&run.save, "save", "", "also write the shrunk scenarios into this `folder`")
	return command
}

func (r *fuzzRun) fuzz(ctx context.Context, system *conformTarget, printer *suite.Printer) error {
	fuzzer := generate.Fuzzer{Run: system.run, Batch: 500}
	if system.native {
		fuzzer.Binding, fuzzer.Batch = model.Conventional, 1
	}
	printer.Println(suite.NewReport(system.library, system.component).Heading())
	defer printer.Progress("")
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var firsts []*generate.Failure
	verdicts, kinds := map[suite.Status]int{}, map[string]bool{}
	summary := func() string { return fmt.Sprintf("%d passed, %d failed", verdicts[suite.Pass], verdicts[suite.Fail]) }
	err := fuzzer.Fuzz(ctx, r.seed, int(r.count), func(d *generate.Draft, result suite.Result) {
		if verdicts[result.Status]++; result.Status == suite.Fail {
			failure := &generate.Failure{Draft: d, Result: result}
			printer.Println(fmt.Sprintf("FAIL %s (%s)", d.Name, result.Cause))
			if !kinds[result.Cause] && len(firsts) < int(r.shrink) {
				firsts, kinds[result.Cause] = append(firsts, failure), true
			}
		}
		if printer.Progress(summary()); printer.Err() != nil {
			stop(printer.Err())
		}
	})
	for i := 0; err == nil && i < len(firsts); i++ {
		printer.Progress(fmt.Sprintf("shrinking %d of %d", i+1, len(firsts)))
		if firsts[i], err = fuzzer.Shrink(ctx, firsts[i]); err == nil && system.prints {
			err = r.show(firsts[i], printer)
		}
	}
	printer.Progress("")
	printer.Println(summary()) // also when interrupted, since a long run is ended that way
	if err = cmp.Or(printer.Err(), err); err == nil && verdicts[suite.Fail] > 0 {
		return conformFailed
	}
	return err
}

func (r *fuzzRun) show(failure *generate.Failure, printer *suite.Printer) error {
	printer.Println("\n" + failure.Text() + "\n" + failure.Result.Explain())
	if r.save == "" {
		return nil
	}
	if err := os.MkdirAll(r.save, 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.save, path.Base(failure.Name)+scenario.Extension), []byte(failure.Text()), 0o666)
}
