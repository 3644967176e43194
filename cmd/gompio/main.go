// Command gompio launches, checks, measures and explains parallel file I/O.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gompio/gompio/internal/diag"
)

// exitStatus is an error that has been reported already and only sets the exit status.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// couldNotRun is the exit status for bad usage and for any error that is no exitStatus.
const couldNotRun = 2

var (
	rootCommand = &cobra.Command{
		Use:   "gompio",
		Short: "Launch, check, measure and explain parallel file I/O",
		Long: `Gompio is an MPI-IO engine in Go. This command starts programs that use it, checks it or any
other MPI-IO library against the standard, measures it, and shows what it would do.

The exit status is 0 for success, 1 when a check fails, and 2 when the command could not run.
"gompio exec" and "gompio run" pass on the status of the program.`,
		Example: `  mpiexec -n 4 gompio exec ./app                    # run any MPI program on this engine
  gompio run -n 4 ./simulate                        # start four ranks on this machine
  gompio view -n 4 '4*rank int resized(int,0,16)'   # draw which rank owns which bytes
  gompio info /scratch                              # what this build and that file system can do
  gompio conform core                               # check the engine against the standard
  gompio bench io -n 2 /scratch                     # measure file I/O
  source <(gompio completion bash)                  # complete commands and flags in this shell`,
		Version:       diag.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	benchCommand = &cobra.Command{
		Use:   "bench",
		Short: "Measure file I/O or the fabric",
		Example: `  gompio bench io -n 2 /scratch
  gompio bench fabric -n 2`,
	}
)

func main() {
	rootCommand.AddCommand(benchCommand)
	rootCommand.InitDefaultCompletionCmd()
	for _, command := range rootCommand.Commands() {
		if !command.Runnable() {
			command.RunE = needSubcommand
			command.FParseErrWhitelist.UnknownFlags = true // They belong to the command that was meant.
		}
	}
	rootCommand.SetVersionTemplate("gompio {{.Version}}\n")
	rootCommand.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %q", err, cmd.CommandPath()+" --help")
	})

	err := rootCommand.Execute()
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gompio:", err)
		os.Exit(couldNotRun)
	}
}

// needSubcommand runs for a group of commands. Cobra alone would print the help and succeed,
// so a script with a misspelt name would go on.
func needSubcommand(group *cobra.Command, args []string) error {
	var names []string
	for _, command := range group.Commands() {
		if command.IsAvailableCommand() {
			names = append(names, command.Name())
		}
	}
	if len(args) == 0 {
		return fmt.Errorf("%s needs one of: %s", group.Name(), strings.Join(names, ", "))
	}
	return fmt.Errorf("unknown command %q for %q; there are: %s", args[0], group.CommandPath(), strings.Join(names, ", "))
}
