package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/conformance"
	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/suite"
	"github.com/gompio/gompio/internal/conformance/trace"
)

// conformFailed is the exit status when a scenario fails.
const conformFailed = exitStatus(1)

func init() { rootCommand.AddCommand(newConformCommand()) }

type conformRun struct {
	system                conformFlags
	folders, exclude      []string
	json, junit, baseline string
}

func newConformCommand() *cobra.Command {
	var run conformRun
	command := &cobra.Command{
		Use:   "conform [PATTERN...]",
		Short: "Check gompio, or any MPI library, against the MPI standard and ROMIO's recorded outputs",
		Long: `Runs the conformance scenarios and prints one line for each, starting PASS, FAIL or SKIP. Under
a failure it shows the call, what it gave, what is right and the rule. At the end it groups the
failures by likely cause, worst first. A pattern selects names or their leading folders, and * in it
stands for any text.

With no flags it checks gompio, on goroutine ranks or in the launcher's job if there is one. With
--mpicc and --launch it checks that MPI library instead.

The exit status is 0 if all passed, 1 if any failed, and 2 if the suite could not run.`,
		Example: `  gompio conform
  gompio conform --provider shm core 'append/*'
  gompio conform --dir /scratch/me --driver lustre --hint striping_factor=4
  gompio conform --mpicc mpicc --launch 'mpiexec -n {n}' --json=today.json --baseline yesterday.json`,
		Args: cobra.ArbitraryArgs,
		RunE: run.run,
	}
	run.system.addFlags(command)
	flags := command.Flags()
	flags.StringArrayVar(&run.folders, "scenarios", nil, "add the *.scenario files in this `folder`")
	flags.StringArrayVar(&run.exclude, "exclude", nil, "leave out the scenarios that match this `pattern`")
	flags.StringVar(&run.json, "json", "", "print JSON in place of text; with =`FILE`, write it there as well as the text")
	flags.StringVar(&run.junit, "junit", "", "print JUnit XML in place of text; with =`FILE`, write it there as well as the text")
	flags.StringVar(&run.baseline, "baseline", "", "fail only on scenarios that did not fail in this `file` from --json")
	flags.Lookup("json").NoOptDefVal, flags.Lookup("junit").NoOptDefVal = "-", "-"
	command.AddCommand(newReproCommand(), newRecordCommand(), newFuzzCommand())
	return command
}

// scenarioFolders gives the built-in suite and then the user's folders.
func scenarioFolders(dirs []string) []suite.Folder {
	folders := []suite.Folder{{FS: conformance.Scenarios()}}
	for _, dir := range dirs {
		folders = append(folders, suite.Folder{FS: os.DirFS(dir), Label: dir})
	}
	return folders
}

func (r *conformRun) run(command *cobra.Command, patterns []string) error {
	if r.json != "" && r.json == r.junit {
		return errors.New("--json and --junit cannot go to one place; give one a file of its own, as in --junit=report.xml")
	}
	cases, err := suite.Load(scenarioFolders(r.folders), patterns, r.exclude)
	if errors.Is(err, suite.ErrNoMatch) && (r.json == "-" || r.junit == "-") {
		return fmt.Errorf("%w; a report's file takes an equals sign, as in --json=FILE", err)
	} else if err != nil {
		return err
	}
	baseline := &suite.Report{}
	if r.baseline != "" {
		if baseline, err = suite.LoadReport(r.baseline); err != nil {
			return err
		}
	}
	return r.system.with(command, func(ctx context.Context, system *conformTarget) error {
		if err := cmp.Or(mayWrite(r.json), mayWrite(r.junit)); err != nil && system.prints {
			return err
		}
		printer := conformPrinter(command, system, r.json != "-" && r.junit != "-")
		outcome, err := judgeAll(ctx, system, cases, printer)
		if err != nil || !system.prints {
			return err
		}
		outcome.Group(r.reproCommand())
		return r.finish(command, printer, outcome, outcome.NewFailures(baseline))
	})
}

// reproCommand passes on the flags that decide which calls a scenario makes.
func (r *conformRun) reproCommand() string {
	words := []string{"gompio conform repro"}
	add := func(flag string, values ...string) {
		for _, value := range values {
			words = append(words, flag, "'"+strings.ReplaceAll(value, "'", `'\''`)+"'")
		}
	}
	add("--scenarios", r.folders...)
	add("--hint", r.system.hints...)
	if seed := r.system.runner.HintSeed; seed != 0 {
		add("--random-hints", fmt.Sprint(seed))
	}
	return strings.Join(words, " ")
}

func (r *conformRun) finish(command *cobra.Command, printer *suite.Printer, outcome *suite.Report, fresh []string) error {
	if outcome.Failed > 0 {
		printer.Println(outcome.CauseList())
	}
	if r.baseline != "" {
		printer.Println("failures not in the baseline: " + cmp.Or(strings.Join(fresh, " "), "none"))
	}
	printer.Println(outcome.Summary())
	err := errors.Join(printer.Err(), writeReport(command, r.json, outcome.WriteJSON), writeReport(command, r.junit, outcome.WriteJUnit))
	switch {
	case err != nil:
		return err
	case outcome.Skipped == len(outcome.Results):
		return suite.ErrAllSkipped
	case len(fresh) > 0:
		return conformFailed
	}
	return nil
}

func conformPrinter(command *cobra.Command, system *conformTarget, text bool) *suite.Printer {
	switch {
	case !system.prints:
		return suite.NewPrinter(io.Discard, io.Discard)
	case !text:
		return suite.NewPrinter(io.Discard, command.ErrOrStderr())
	}
	return suite.NewPrinter(command.OutOrStdout(), command.ErrOrStderr())
}

func judgeAll(ctx context.Context, system *conformTarget, cases []*suite.Case, printer *suite.Printer) (*suite.Report, error) {
	outcome := suite.NewReport(system.library, system.component)
	printer.Println(outcome.Heading())
	printer.Progress(fmt.Sprintf("preparing %d scenarios", len(cases)))
	defer printer.Progress("")
	err := system.run(ctx, cases, func(c *suite.Case, run *trace.Trace) bool {
		result := c.Judge(run, model.Required)
		outcome.Add(result)
		printer.Println(result.String())
		printer.Progress(fmt.Sprintf("%d of %d: %s", len(outcome.Results), len(cases), outcome.Summary()))
		return printer.Err() == nil
	})
	return outcome, cmp.Or(err, printer.Err())
}

// mayWrite finds a bad name for a report before the run, and leaves an old report whole.
func mayWrite(name string) error {
	if name == "" || name == "-" {
		return nil
	}
	err := unix.Access(name, unix.W_OK)
	if errors.Is(err, os.ErrNotExist) {
		err = unix.Access(filepath.Dir(name), unix.W_OK)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", name, err)
	}
	return nil
}

func writeReport(command *cobra.Command, name string, write func(io.Writer) error) error {
	switch name {
	case "":
		return nil
	case "-":
		return write(command.OutOrStdout())
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
