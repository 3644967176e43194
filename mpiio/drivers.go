package mpiio

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	_ "github.com/gompio/gompio/fs/ceph" // The built-in drivers register themselves.
	"github.com/gompio/gompio/fs/driver"
	_ "github.com/gompio/gompio/fs/lustre"
	_ "github.com/gompio/gompio/fs/nfs"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/diag"
)

var plainDriver = ufs.New()

// absentDrivers are ROMIO's names for file systems that have no driver here. Taking one as
// part of a path would put the file somewhere unexpected.
var absentDrivers = []string{"ime", "pvfs2", "quobyte", "testfs"}

// forceVariable is ROMIO's way to put a prefix on every name that has none.
const forceVariable = "ROMIO_FSTYPE_FORCE"

func namesDriver(prefix string) bool {
	_, known := driver.Lookup(prefix)
	return known || slices.Contains(absentDrivers, prefix)
}

// A target is a file and the driver that serves it.
type target struct {
	path   string
	driver driver.Driver
	// reason says how the driver was chosen.
	reason string
	forced bool
}

// findTarget takes the driver from the option, the name's prefix or the hint, which must not
// contradict each other, and otherwise from the environment or the file system.
func findTarget(name string, given driver.Driver, hinted string) (target, error) {
	t := target{path: name, driver: given, reason: "given by the program", forced: true}
	if prefix, rest, found := strings.Cut(name, ":"); found {
		prefix = strings.ToLower(prefix)
		if namesDriver(prefix) || given != nil && prefix == given.Name() {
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
	if t.driver != nil {
		return t, nil
	}
	if forced := forcedByEnvironment(); forced != "" {
		err := t.force(forced, "named by "+forceVariable)
		return t, err
	}
	t.detect()
	return t, nil
}

var warnOfUnknownType sync.Once

// forcedByEnvironment passes over a name that ROMIO would not know either.
func forcedByEnvironment() string {
	value := os.Getenv(forceVariable)
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(value)), ":")
	if name == "" || namesDriver(name) {
		return name
	}
	warnOfUnknownType.Do(func() { diag.Warn(forceVariable+" names no driver, and is ignored", slog.String("value", value)) })
	return ""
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
		return ErrIO.errorf("no driver %q, %s; there are %s", name, reason, strings.Join(names, ", "))
	}
	t.driver, t.reason = d, reason
	return nil
}

func (t *target) detect() {
	t.reason, t.forced = "it claims the file", false
	var claimed bool
	if t.driver, claimed = driver.Detect(t.path); !claimed {
		t.driver, t.reason = ufs.Detect(t.path), "it suits the file system"
	}
}

// mounted returns the driver, or else the one whose name it has, as a wrapper does, if that is Mounted.
func (t *target) mounted() driver.Mounted {
	mounted, ok := t.driver.(driver.Mounted)
	if !ok {
		named, _ := driver.Lookup(t.driver.Name())
		mounted, _ = named.(driver.Mounted)
	}
	return mounted
}

// onSystemPath reports whether the path is the operating system's.
func (t *target) onSystemPath() bool { return t.mounted() != nil }

// makeAbsolute keeps the path good after the program changes its directory. It is not cleaned,
// since "link/.." is not ".".
func (t *target) makeAbsolute() error {
	if !t.onSystemPath() || filepath.IsAbs(t.path) {
		return nil
	}
	folder, err := os.Getwd()
	if err == nil {
		t.path = folder + "/" + t.path
	}
	return err
}

// preference ranks this driver among those that the ranks found. A file server sees a plain disk where its
// clients see NFS, so a special driver beats the plain one.
func (t *target) preference() int64 {
	if t.driver == plainDriver && !t.forced {
		return 0
	}
	return digest(t.driver.Name())>>2&(1<<60-1) | 1<<60
}

// follow takes the driver that another rank preferred, unless this rank has a reason of its own.
func (t *target) follow(preference int64) {
	if t.preference() != 0 || preference == 0 {
		return
	}
	for _, d := range driver.All() {
		if other := (target{driver: d, forced: true}); other.preference() == preference {
			t.driver, t.reason = d, "another rank needs it"
		}
	}
}

// A Location says which driver serves a file's name.
type Location struct {
	Driver driver.Driver
	// Prefix is the part of the name that names the driver, such as "nfs:", and Path the rest.
	Prefix, Path string
	// System says that Path is the operating system's. Other drivers may have names of their own.
	System bool
}

// Locate finds the driver that [Open] would take on this rank. The file need not exist.
func Locate(name string, options ...Option) (Location, error) {
	t, err := localTarget(name, options)
	if err != nil {
		return Location{}, describe(callOpen, name, -1, err)
	}
	return Location{t.driver, strings.TrimSuffix(name, t.path), t.path, t.onSystemPath()}, nil
}

// CreateLike makes an empty file that can take the place of model: see [driver.Mounted].
// It is not collective, and has no counterpart in MPI.
func CreateLike(name, model string, options ...Option) error {
	t, err := localTarget(name, options)
	if err != nil {
		return describe(callOpen, name, -1, err)
	}
	old, err := findTarget(model, t.driver, "")
	if mounted := t.mounted(); mounted == nil {
		err = ErrUnsupportedOperation.errorf("driver %s cannot copy a file's owner and striping", t.driver.Name())
	} else if err == nil {
		err = mounted.CreateLike(t.path, old.path)
	}
	return describe(callOpen, name, -1, err)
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
