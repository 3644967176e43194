package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

func init() {
	const paths = `

PATH is a store of step-N folders, one set, a Zarr v3 group or array from another library, or a .npy file.
Nothing is changed. The exit status is 1 if anything is damaged, and 2 if it could not be read.`
	command := &cobra.Command{
		Use:   "checkpoint",
		Short: "List or verify checkpoints",
		Example: `  gompio checkpoint ls run/step-100
  gompio checkpoint verify run`,
	}
	command.AddCommand(&cobra.Command{
		Use:     "ls PATH...",
		Example: "  gompio checkpoint ls run",
		Short:   "List the arrays and attributes of checkpoints",
		Long:    "Ls lists what checkpoints hold. It checks their metadata and the sizes of their files, but not the data." + paths,
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return eachCheckpoint(cmd, args, listCheckpoint) },
	}, &cobra.Command{
		Use:     "verify PATH...",
		Example: "  gompio checkpoint verify run/step-100 field.npy",
		Short:   "Read every byte of checkpoints, and check it",
		Long:    "Verify reads checkpoints whole, and names each array that is damaged, and the place." + paths,
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return eachCheckpoint(cmd, args, verifyCheckpoint) },
	})
	rootCommand.AddCommand(command)
}

type checkpointVisitor func(ctx context.Context, c *comm.Comm, out io.Writer, name string) error

func eachCheckpoint(cmd *cobra.Command, paths []string, visit checkpointVisitor) error {
	out := cmd.OutOrStdout()
	var damaged, unread bool
	err := comm.RunLocal(cmd.Context(), 1, func(ctx context.Context, c *comm.Comm) error {
		for _, path := range paths {
			names, isStore := checkpointsAt(ctx, c, path)
			if len(names) == 0 {
				fmt.Fprintf(out, "%s: no checkpoints\n", printable(path))
			}
			for _, name := range names {
				switch err := visit(ctx, c, out, name); {
				case errors.Is(err, checkpoint.ErrCorrupt):
					damaged = true
					printFaults(out, name, err)
				case isStore && errors.Is(err, fs.ErrNotExist): // a stranger's folder, or one that a run has just removed
					printFaults(out, name, err)
				case err != nil:
					unread = true
					printFaults(cmd.ErrOrStderr(), name, err)
				}
			}
		}
		return nil
	})
	switch {
	case damaged:
		return exitStatus(1)
	case unread:
		return exitStatus(couldNotRun)
	}
	return err
}

// checkpointsAt returns a store's checkpoints, or else the path itself.
func checkpointsAt(ctx context.Context, c *comm.Comm, path string) (names []string, isStore bool) {
	store := checkpoint.NewStore(c, path)
	steps, _ := store.Steps(ctx) // What cannot be listed gets its error as a checkpoint.
	for _, step := range steps {
		names = append(names, store.Path(step))
	}
	entries, err := os.ReadDir(path)
	// A store whose first save has not ended has only a hidden folder.
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), ".step-") })
	isStore = len(steps) > 0 || err == nil && len(entries) == 0 && !strings.HasPrefix(filepath.Base(path), "step-")
	if !isStore || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "zarr.json" }) {
		names = append(names, path)
	}
	return names, isStore
}

func printFaults(out io.Writer, name string, err error) {
	if e, ok := errors.AsType[*mpiio.Error](err); ok {
		err = e.Err
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintf(out, "%s: %s\n", printable(name), printable(line))
	}
}

// printable keeps a file's text from steering the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

func summarize(contents checkpoint.Contents) string {
	var bytes int64
	for _, array := range contents.Arrays {
		bytes += array.Bytes
	}
	return fmt.Sprintf("%s, %s", english.Plural(len(contents.Arrays), "array", ""), humanize.IBytes(uint64(bytes)))
}

func listCheckpoint(ctx context.Context, c *comm.Comm, out io.Writer, name string) error {
	contents, err := checkpoint.Inspect(ctx, c, name)
	if err != nil && len(contents.Arrays) == 0 {
		return err
	}
	fmt.Fprintf(out, "%s: %s\n", printable(name), summarize(contents))
	for _, key := range slices.Sorted(maps.Keys(contents.Attributes)) {
		fmt.Fprintf(out, "  %s = %.200s\n", printable(key), printable(strings.Join(strings.Fields(string(contents.Attributes[key])), " ")))
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, a := range contents.Arrays {
		shape := strings.ReplaceAll(fmt.Sprint(a.Shape), " ", ", ")
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\n", printable(a.Name), printable(a.Type), shape, humanize.IBytes(uint64(a.Bytes)), printable(strings.Join(a.Codecs, " ")))
	}
	return errors.Join(err, table.Flush())
}

func verifyCheckpoint(ctx context.Context, _ *comm.Comm, out io.Writer, name string) error {
	var progress func(done, total int64)
	if term.IsTerminal(int(os.Stderr.Fd())) {
		progress = progressBar(os.Stderr)
	}
	contents, err := checkpoint.Verify(ctx, name, progress)
	if progress != nil {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
	if err != nil {
		return err
	}
	outcome := "ok"
	if slices.ContainsFunc(contents.Arrays, func(a checkpoint.ArrayInfo) bool { return !slices.Contains(a.Codecs, "crc32c") }) {
		outcome = "ok, as far as can be told without checksums"
	} else if !contents.Sealed {
		outcome = "ok, though only its chunks have checksums"
	}
	_, err = fmt.Fprintf(out, "%s: %s (%s)\n", printable(name), outcome, summarize(contents))
	return err
}

func progressBar(terminal io.Writer) func(done, total int64) {
	const width, interval = 30, 100 * time.Millisecond
	var drawn time.Time
	return func(done, total int64) {
		if total == 0 || time.Since(drawn) < interval {
			return
		}
		drawn = time.Now()
		share := float64(done) / float64(total)
		fmt.Fprintf(terminal, "\r[%-*s] %3.0f%% of %s\x1b[K", width, strings.Repeat("#", int(share*width)), 100*share, humanize.IBytes(uint64(total)))
	}
}
