//go:build !linux

package mpiio

import "errors"

// A pin needs O_PATH, so here every rank opens a file at once.
type pin struct{}

func (*pin) take(string) (inode uint64, err error) { return 0, errors.ErrUnsupported }
func (*pin) path() string                          { return "" }
func (*pin) release() error                        { return nil }
