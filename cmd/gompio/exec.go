package main

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gompio/gompio/internal/diag"
)

func init() {
	var library string
	command := &cobra.Command{
		Use:   "exec PROGRAM [ARGUMENT...]",
		Short: "Run a C, Fortran or Python MPI program with gompio as its MPI-IO",
		Long: `Exec becomes PROGRAM, with gompio in the place of ROMIO or OMPIO. PROGRAM may be a script or any
other wrapper: each process below it gets the build that fits the MPI library which it loads, and
one that loads none is left alone.

It takes the libraries from the release archive that this command is in. A script that ignores
signals other than SIGHUP and SIGINT should come after exec, which resets those to their defaults.`,
		Example: `  mpiexec -n 4 gompio exec ./app
  srun gompio exec python simulate.py`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return execWith(library, args) },
	}
	command.Flags().SetInterspersed(false)
	command.Flags().StringVar(&library, "library", "", "preload this libgompio.so, built from source, and not the archive's")
	rootCommand.AddCommand(command)
}

func execWith(library string, args []string) error {
	library, err := findLibrary(library)
	if err != nil {
		return err
	}
	program, err := findProgram(args[0])
	if err != nil {
		return err
	}
	if err := prepareFor(program); err != nil {
		return err
	}
	if err := preload(library); err != nil {
		return err
	}
	err = syscall.Exec(program, args, os.Environ())
	if errors.Is(err, syscall.ENOEXEC) { // A script with no #! line, which env and mpiexec give to the shell.
		err = syscall.Exec("/bin/sh", slices.Concat([]string{"sh", program}, args[1:]), os.Environ())
	}
	return fmt.Errorf("exec %s: %w", program, err)
}

func findLibrary(library string) (string, error) {
	if library == "" {
		self, err := os.Executable()
		if err != nil {
			return "", err
		}
		library = filepath.Join(self, "../../lib/libgompio.so")
	}
	if _, err := os.Stat(library); err != nil {
		return "", fmt.Errorf("exec needs the libraries of a release archive for Linux, or --library: %w", err)
	}
	return filepath.Abs(library)
}

// findProgram also tries the current folder, as mpiexec does.
func findProgram(name string) (string, error) {
	program, err := exec.LookPath(name)
	if err == nil {
		return program, nil
	}
	if here, notHere := exec.LookPath("./" + name); notHere == nil && !strings.Contains(name, "/") {
		return here, nil
	}
	return "", err
}

// prepareFor keeps a program that no preloaded library can reach from running on its own MPI-IO in
// silence, and AddressSanitizer from refusing to start behind one.
func prepareFor(program string) error {
	file, err := elf.Open(program)
	if err != nil {
		return nil // a script
	}
	defer file.Close()
	needed, _ := file.ImportedLibraries()
	needs := func(library string) bool {
		return slices.ContainsFunc(needed, func(name string) bool { return strings.HasPrefix(name, library) })
	}
	if needs("libasan") {
		if err := extend("ASAN_OPTIONS", "verify_asan_link_order=0"); err != nil {
			return err
		}
	}
	if needs("libmpi") {
		return nil
	}
	symbols, _ := file.Symbols() // A stripped program has none.
	if slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "PMPI_File_open" && s.Section != elf.SHN_UNDEF }) {
		return fmt.Errorf("%s has its MPI library linked in statically, so its MPI-IO cannot be replaced; link it dynamically", program)
	}
	if len(needed) == 0 {
		diag.Warn(program + " is linked statically: gompio can serve only the programs that it starts")
	}
	return nil
}

// preload puts library last in LD_PRELOAD, so that the PMPI calls of a profiler there reach it.
func preload(library string) error {
	if strings.ContainsAny(library, ":;$") || strings.Contains(filepath.Base(library), " ") {
		return fmt.Errorf("the dynamic linker cannot preload a path such as %q; move it", library)
	}
	if strings.Contains(library, " ") { // LD_PRELOAD splits at spaces, and the search path does not.
		if err := extend("LD_LIBRARY_PATH", filepath.Dir(library)); err != nil {
			return err
		}
		library = filepath.Base(library)
	}
	return extend("LD_PRELOAD", library)
}

func extend(variable, item string) error {
	if list := os.Getenv(variable); list != "" {
		item = list + ":" + item
	}
	return os.Setenv(variable, item)
}
