// Command gompio launches, checks, measures and explains parallel file I/O.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// exitStatus is an error that has been reported already and only sets the exit status.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// couldNotRun is the exit status for bad usage and for any error that is no exitStatus.
const couldNotRun = 2

var (
	rootCommand = &cobra.Command{
		Use:           "gompio",
		Short:         "Launch, check, measure and explain parallel file I/O",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	benchCommand = &cobra.Command{
		Use:   "bench",
		Short: "Measure file I/O or the fabric",
	}
)

func main() {
	rootCommand.AddCommand(benchCommand)
	err := rootCommand.Execute()
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gompio:", err)
		os.Exit(couldNotRun)
	}
}
