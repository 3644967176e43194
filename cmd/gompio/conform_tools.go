package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gompio/gompio/internal/conformance/crun"
	"github.com/gompio/gompio/internal/conformance/suite"
	"github.com/gompio/gompio/internal/conformance/trace"
)

func newReproCommand() *cobra.Command {
	var folders []string
	var system conformFlags
	command := &cobra.Command{
		Use:   "repro NAME",
		Short: "Print a scenario as a standalone C program, for a bug report",
		Long: `Prints a C program that makes the scenario's calls and checks the values that the MPI standard
requires. It needs nothing but an MPI library, and exits with status 1 if a value is wrong.`,
		Example: "  gompio conform repro core/append_deferred_open > repro.c",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, names []string) error {
			cases, err := suite.Load(scenarioFolders(folders), names, nil)
			if err = cmp.Or(err, system.complete(command)); err != nil {
				return err
			}
			i := slices.IndexFunc(cases, func(c *suite.Case) bool { return c.Name == names[0] || len(cases) == 1 })
			if i < 0 {
				return fmt.Errorf("%q matches %d scenarios; name one, such as %s", names[0], len(cases), cases[0].Name)
			}
			_, err = fmt.Fprint(command.OutOrStdout(), crun.Repro(cases[i], system.runner.HintsFor(cases[i].Name)))
			return err
		},
	}
	system.addHintFlags(command)
	command.Flags().StringArrayVar(&folders, "scenarios", nil, "also look in this `folder`")
	return command
}

func newRecordCommand() *cobra.Command {
	var system conformFlags
	var folder string
	command := &cobra.Command{
		Use:   "record",
		Short: "Print what ROMIO gives for each scenario, to keep as " + suite.RecordingFile,
		Long: `Runs the scenarios on an MPI library whose I/O component is ROMIO, and prints its outputs as they
are, right or wrong, with the library's version. A folder's ` + suite.RecordingFile + ` is what other libraries
are compared with where the standard leaves a value open.`,
		Example: "  gompio conform record --mpicc mpicc --launch 'mpiexec -n {n}' --scenarios mine > new && mv new mine/" + suite.RecordingFile,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			folders := scenarioFolders(nil)
			if folder != "" {
				folders = scenarioFolders([]string{folder})[1:]
			}
			cases, err := suite.Load(folders, nil, nil)
			if err != nil {
				return err
			}
			return system.with(command, func(ctx context.Context, system *conformTarget) error {
				return recordROMIO(ctx, command, system, cases)
			})
		},
	}
	system.addFlags(command)
	command.Flags().StringVar(&folder, "scenarios", "", "record this `folder` in place of the built-in suite")
	return command
}

func recordROMIO(ctx context.Context, command *cobra.Command, system *conformTarget, cases []*suite.Case) error {
	if !strings.HasPrefix(system.component, "ROMIO") {
		return fmt.Errorf("only ROMIO can be recorded, and this is %s with %s; name an MPICH with --mpicc and --launch", system.library, system.component)
	}
	printer := conformPrinter(command, system, true)
	runs := map[*suite.Case]*trace.Trace{}
	err := system.run(ctx, cases, func(c *suite.Case, run *trace.Trace) bool {
		runs[c] = run
		printer.Progress(fmt.Sprintf("%d of %d", len(runs), len(cases)))
		return true
	})
	if printer.Progress(""); err != nil {
		return err
	}
	recording := suite.Recording{Library: system.library + ", " + system.component}
	for _, c := range cases {
		recording.Add(c.Scenario, runs[c])
	}
	_, err = fmt.Fprint(command.OutOrStdout(), &recording)
	return err
}
