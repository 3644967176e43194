package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/gompio/gompio/cmd/gompio/internal/report"
)

func init() {
	var asJSON bool
	var page string
	command := &cobra.Command{
		Use:   "report DIR",
		Short: "Say where a profiled job's I/O time went, and what to change",
		Long: `Report reads the profile that a job left in the folder which GOMPIO_PROFILE named. It prints where the
time went and then the findings, the costliest first, each with its evidence, an estimate of the time
to gain and the change to make. Findings do not change the exit status.

Of several jobs in DIR it takes the newest. For another, give its file in place of DIR.`,
		Example: `  GOMPIO_PROFILE=prof mpiexec -n 4 gompio exec ./app
  gompio report prof
  gompio report --html report.html prof`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("report needs one folder of profiles, or one profile")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := report.Load(args[0])
			if err != nil {
				return err
			}
			if page != "" {
				var html bytes.Buffer
				if err := r.WriteHTML(&html); err != nil {
					return err
				}
				if err := os.WriteFile(page, html.Bytes(), 0o666); err != nil {
					return err
				}
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(r)
			}
			return r.WriteText(cmd.OutOrStdout())
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().StringVar(&page, "html", "", "also write one self-contained page to `FILE`")
	rootCommand.AddCommand(command)
}
