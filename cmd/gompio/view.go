package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gompio/gompio/cmd/gompio/internal/picture"
	"github.com/gompio/gompio/internal/datatype/typeexpr"
)

const viewHelp = `View prints each rank's size, bounds and extent, and draws which rank owns which bytes. It marks
holes, overlaps, and the file domains of a two-phase write. It touches no file. The engine may choose
independent I/O for a call; GOMPIO_VERBOSE=1 shows what it did.

Cells grow to hold many bytes. Of a tall array, evenly spaced rows are drawn, and those with the first
hole and the first overlap. Both are counted exactly up to 2^21 pieces, and past that from samples, with
a warning. Refused are more than 1024 ranks, offsets past 2^60, more than 2^21 list items over all ranks,
and more than 2^21 pieces in types that repeat or reorder bytes. A range in JSON excludes its "end".
NO_COLOR turns colour off.

Give a datatype, or a view as a scenario's set_view does. Numbers are expressions in "rank" and "size",
with blanks only inside brackets, and {a | b} gives the ranks different text. A type is a name such as
int, or:

`

func init() {
	var request picture.Request
	var from, to int64
	var asJSON, asSVG bool
	command := &cobra.Command{
		Use:   "view [-n RANKS] {TYPE | OFFSET ETYPE TYPE [DATAREP]} [HINT=VALUE...]",
		Short: "Draw which rank owns which bytes of a datatype or a file view",
		Long:  viewHelp + constructorUsages(),
		Example: `  gompio view 'struct([1,2], [0,8], [int,double])'
  gompio view -n 4 '4*rank int resized(int, 0, 4*size)'
  gompio view -n 4 'darray(size, rank, [8,16], [block,cyclic(2)], [2,2], c, double)' cb_buffer_size=256
  gompio view -n 2 --svg 'subarray([8,8], [8,4], [0,3*rank], c, int)' > view.svg`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New(`view needs a datatype or a view; see "gompio view --help"`)
			}
			request.Text = strings.Join(args, " ")
			if cmd.Flags().Changed("from") {
				request.From = &from
			}
			if cmd.Flags().Changed("to") {
				request.To = &to
			}
			p, err := picture.New(cmd.Context(), request)
			switch out := cmd.OutOrStdout(); {
			case err != nil:
			case asJSON:
				err = json.NewEncoder(out).Encode(p)
			case asSVG:
				_, err = io.WriteString(out, p.SVG())
			default:
				_, err = io.WriteString(out, p.Terminal(stdoutTakesColour()))
			}
			return err
		},
	}
	flags := command.Flags()
	flags.IntVarP(&request.Ranks, "ranks", "n", 1, "number of ranks")
	flags.IntVar(&request.Nodes, "nodes", 1, "number of nodes, each with a block of the ranks")
	flags.Var((*expression)(&request.Repeat), "repeat", "filetypes that each rank accesses (default 4 for views that interleave, else 1)")
	flags.Var((*expression)(&request.StripeSize), "stripe-size", "bytes in a stripe of a striped file")
	flags.Var((*expression)(&request.StripeCount), "stripe-count", "storage targets of a striped file")
	flags.IntVar(&request.Columns, "columns", 32, "most cells in a row")
	flags.IntVar(&request.Rows, "rows", 32, "rows to draw of a large file")
	flags.Var((*expression)(&request.RowBytes), "row-bytes", "bytes in a row (default: the array's row, or what fits)")
	flags.Var((*expression)(&from), "from", "first byte to draw")
	flags.Var((*expression)(&to), "to", "byte before which to stop drawing")
	flags.BoolVar(&asSVG, "svg", false, "print an SVG image")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	command.MarkFlagsMutuallyExclusive("svg", "json")
	rootCommand.AddCommand(command)
}

func constructorUsages() string {
	var lines []string
	for name := range strings.FieldsSeq("contiguous vector hvector indexed hindexed indexed_block hindexed_block struct subarray darray resized dup") {
		lines = append(lines, "  "+typeexpr.Usage(name))
	}
	return strings.Join(lines, "\n")
}

func stdoutTakesColour() bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(os.Stdout.Fd()))
}

// An expression is a flag that is written as a scenario's numbers are, such as 4K or 2^20.
type expression int64

func (e *expression) Type() string   { return "number" }
func (e *expression) String() string { return fmt.Sprint(int64(*e)) }

func (e *expression) Set(text string) error {
	if lower := strings.ToLower(text); strings.Contains(lower, "rank") || strings.Contains(lower, "size") {
		return errors.New("rank and size have no value in a flag")
	}
	parsed, err := typeexpr.Parse(text)
	if err == nil {
		*(*int64)(e), err = parsed.Int(typeexpr.Vars{})
	}
	return err
}
