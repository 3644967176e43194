package mpiio

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gompio/gompio/fs/driver"
	_ "github.com/gompio/gompio/fs/lustre" // The built-in drivers register themselves.
	_ "github.com/gompio/gompio/fs/nfs"
	"github.com/gompio/gompio/fs/ufs"
)

var plainDriver = ufs.New()

// romioPrefixes are ROMIO's names for file systems that have no driver here. Taking one as
// part of a path would put the file somewhere unexpected.
var romioPrefixes = []string{"daos", "gpfs", "ime", "panfs", "pvfs2", "quobyte", "testfs", "xfs"}

// A target is a file and the driver that serves it.
type target struct {
	path   string
	driver driver.Driver
	// reason says how the driver was chosen.
	reason string
	forced bool
}

// findTarget takes the driver from the option, the name's prefix or the hint, which must not
// contradict each other, and otherwise from the file system.
func findTarget(name string, given driver.Driver, hinted string) (target, error) {
	t := target{path: name, driver: given, reason: "given by the program", forced: true}
	if prefix, rest, found := strings.Cut(name, ":"); found {
		prefix = strings.ToLower(prefix)
		_, known := driver.Lookup(prefix)
		if known || slices.Contains(romioPrefixes, prefix) || given != nil && prefix == given.Name() {
			t.path = rest
			if err := t.force(prefix, "named by the file's prefix"); err != nil {
				return t, err
			}
		}
	}
	if hinted != "" {
		if err := t.force(hinted, "named by the hint gompio_driver"); err != nil {
			return t, err
		}
	}
	if t.path == "" || strings.ContainsRune(t.path, 0) {
		return t, ErrBadFile.errorf("%q is no file name", name)
	}
	if t.driver == nil {
		t.detect()
	}
	return t, nil
}

func (t *target) force(name, reason string) error {
	if t.driver != nil {
		if t.driver.Name() != name {
			return ErrArg.errorf("driver %s is %s, but %s is %s", t.driver.Name(), t.reason, name, reason)
		}
		return nil
	}
	d, known := driver.Lookup(name)
	if !known {
		var names []string
		for _, d := range driver.All() {
			names = append(names, d.Name())
		}
		return ErrUnsupportedOperation.errorf("no driver %q, %s; there are %s", name, reason, strings.Join(names, ", "))
	}
	t.driver, t.reason = d, reason
	return nil
}

func (t *target) detect() {
	t.driver, t.reason, t.forced = plainDriver, "no other driver claims the file system", false
	if d, ok := driver.Detect(t.path); ok {
		t.driver, t.reason = d, "it detected the file system"
	}
}

// onSystemPath reports whether the path is the operating system's. Another driver may have names of its own.
func (t *target) onSystemPath() bool {
	return slices.Contains([]string{"ufs", "nfs", "lustre"}, t.driver.Name())
}

// anchor keeps the path good after the program changes its directory. It is not cleaned,
// since "link/.." is not ".".
func (t *target) anchor() error {
	if !t.onSystemPath() || filepath.IsAbs(t.path) {
		return nil
	}
	folder, err := os.Getwd()
	if err == nil {
		t.path = folder + "/" + t.path
	}
	return err
}

// claim is this rank's bid in the choice of a driver. A file server sees a plain disk where its
// clients see NFS, so a special driver outbids the plain one.
func (t *target) claim() int64 {
	if t.driver == plainDriver && !t.forced {
		return 0
	}
	return digest(t.driver.Name())>>2&(1<<60-1) | 1<<60
}

// yield takes the driver that another rank claimed, unless this rank has a reason of its own.
func (t *target) yield(claim int64) {
	if t.claim() != 0 || claim == 0 {
		return
	}
	for _, d := range driver.All() {
		if rival := (target{driver: d, forced: true}); rival.claim() == claim {
			t.driver, t.reason = d, "another rank needs it"
		}
	}
}

// Delete removes a file. It is not collective.
func Delete(name string, options ...Option) error {
	t, err := localTarget(name, options)
	if err == nil {
		err = t.driver.Remove(t.path)
	}
	return describe(callDelete, name, -1, err)
}

// Rename replaces newName with oldName in one step, and makes the change durable.
// It is not collective, and has no counterpart in MPI.
func Rename(oldName, newName string, options ...Option) error {
	from, err := localTarget(oldName, options)
	if err != nil {
		return describe(callRename, oldName, -1, err)
	}
	to, err := findTarget(newName, from.driver, "")
	if err == nil {
		err = from.driver.Rename(from.path, to.path)
	}
	return describe(callRename, oldName, -1, err)
}

func localTarget(name string, options []Option) (target, error) {
	o := collect(options)
	hints, _, err := openingHints(o.info)
	if err != nil {
		return target{}, err
	}
	return findTarget(name, o.driver, hints.Driver)
}
