package posix

import (
	"errors"
	"log/slog"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/diag"
)

// maxAttribute is the size of the largest extended attribute.
const maxAttribute = 64 << 10

const accessList = "system.posix_acl_access"

// CreateLike is driver.Mounted's, for a file system without striping.
func (n Names) CreateLike(name, model string) error { return n.CreateWithLayout(name, model, 0, "") }

// CreateWithLayout is CreateLike for a file system that keeps a file's striping in an extended
// attribute. It creates the file with flags, and gives it the model's value.
func (n Names) CreateWithLayout(name, model string, flags int, attribute string) error {
	var old unix.Stat_t
	if err := Retry(func() error { return unix.Stat(model, &old) }); err != nil {
		return err
	}
	var f File
	if err := f.Open(n, name, driver.OpenOptions{Write: true, Create: true, Exclusive: true, Perm: 0o600}, flags); err != nil {
		return err
	}
	if layout := attributeOf(model, attribute); layout != nil {
		if err := f.SetAttribute(attribute, layout); err != nil {
			diag.Warn("a new file cannot have the striping of the one that it replaces", slog.String("file", model), slog.String("cause", err.Error()))
		}
	}
	f.copyAccess(&old, attributeOf(model, accessList))
	return f.Close()
}

// copyAccess keeps what the process is allowed to, and the file system has.
func (f *File) copyAccess(old *unix.Stat_t, list []byte) {
	fd, mode := f.Fd(), uint32(old.Mode)&0o777|0o600 //nolint:unconvert // The type depends on the platform.
	_ = unix.Fchown(fd, -1, int(old.Gid))
	if list != nil {
		_ = f.SetAttribute(accessList, list)
	} else {
		_ = unix.Fremovexattr(fd, accessList) // The directory may have given one.
	}
	_ = unix.Fchmod(fd, mode)
	_ = unix.Fchown(fd, int(old.Uid), -1)
}

// attributeOf returns nil for an attribute that is missing or may not be read.
func attributeOf(name, attribute string) []byte {
	if attribute == "" {
		return nil
	}
	value := make([]byte, maxAttribute)
	n, err := retry(func() (int, error) { return unix.Getxattr(name, attribute, value) })
	if err != nil {
		return nil
	}
	return value[:n]
}

// GetAttribute reads an extended attribute.
func (f *File) GetAttribute(name string, value []byte) (int, error) {
	if f.mount.fileSystem == &intercepted {
		return 0, errors.ErrUnsupported
	}
	return retry(func() (int, error) { return unix.Fgetxattr(f.Fd(), name, value) })
}

// SetAttribute writes an extended attribute.
func (f *File) SetAttribute(name string, value []byte) error {
	return Retry(func() error { return unix.Fsetxattr(f.Fd(), name, value, 0) })
}
