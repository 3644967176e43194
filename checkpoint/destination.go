package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gompio/gompio/mpiio"
)

// A destination is the file that a save replaces. A rename alone would put the checkpoint in
// place of a symbolic link or a device, and would forget the old permissions.
type destination struct {
	prefix string // names the driver, as in "nfs:"
	path   string
	old    fs.FileInfo // nil if there is no file yet, or the path is not the operating system's
}

func (d destination) name() string { return d.prefix + d.path }

// findDestination examines a name, given an open file that lies beside it.
func findDestination(name string, neighbour *mpiio.File) (destination, error) {
	d := destination{path: name}
	driver, _, _ := strings.Cut(neighbour.Info()["romio_filesystem_type"], ":")
	if !slices.Contains([]string{"UFS", "NFS", "LUSTRE"}, driver) {
		return d, nil // Another driver may have names of its own.
	}
	if prefix, path, found := strings.Cut(name, ":"); found && strings.EqualFold(prefix, driver) {
		d.prefix, d.path = prefix+":", path
	}
	old, err := os.Stat(d.path) // This also refuses a circle of links.
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return d, err
	case !old.Mode().IsRegular():
		return d, fmt.Errorf("%w: it is not a regular file, so a save may not replace it", mpiio.ErrBadFile)
	}
	d.old, d.path = old, lastLink(d.path)
	return d, nil
}

// lastLink returns where a path leads. Unlike filepath.EvalSymlinks it needs no file there.
func lastLink(path string) string {
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if !filepath.IsAbs(target) {
		directory, _ := filepath.Split(path)
		target = directory + target
	}
	return lastLink(target)
}

// passOnPermissions gives a draft those of the old file.
func (d destination) passOnPermissions(token string) error {
	if d.old == nil {
		return nil
	}
	path := draftName(d.path, token)
	// A file system that has one mode for all files may refuse even a change to the same.
	if draft, err := os.Stat(path); err != nil || draft.Mode().Perm() == d.old.Mode().Perm() {
		return err
	}
	return os.Chmod(path, d.old.Mode().Perm())
}
