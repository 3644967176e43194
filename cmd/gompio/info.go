package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gompio/gompio/cmd/gompio/internal/inventory"
)

func init() {
	var asJSON bool
	command := &cobra.Command{
		Use:   "info [PATH]",
		Short: "List the providers, drivers, algorithms and hints, or show how a path is treated",
		Long: `Info lists this build's providers, drivers, collective algorithms and hints, what each provider
can do, and the reason for each that is unavailable.

With a PATH it shows the driver that serves that file or folder, what the driver found out about
the file system, and the hints in effect. A file is only read. In a folder, an empty file is created
and removed again. A prefix such as "nfs:" forces a driver.`,
		Example: `  gompio info
  gompio info /scratch
  gompio info --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			all := inventory.Take()
			if len(args) > 0 {
				if all.Place, err = inventory.Examine(cmd.Context(), args[0]); err != nil {
					return err
				}
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(all)
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), all)
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	rootCommand.AddCommand(command)
}
