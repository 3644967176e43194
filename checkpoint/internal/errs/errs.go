// Package errs holds the errors that the file formats share with package checkpoint.
package errs

import (
	"errors"
	"fmt"
)

// Package checkpoint exports these, and describes them.
var (
	ErrCorrupt  = errors.New("damaged")
	ErrMismatch = errors.New("not what was asked for")
)

// Corrupt returns an ErrCorrupt.
func Corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// Mismatch returns an ErrMismatch.
func Mismatch(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMismatch, fmt.Sprintf(format, args...))
}

// Unsupported returns an errors.ErrUnsupported, for a file that may be sound but cannot be read here.
func Unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: cannot read %s", errors.ErrUnsupported, fmt.Sprintf(format, args...))
}
