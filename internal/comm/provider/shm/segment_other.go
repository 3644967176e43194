//go:build !linux

package shm

import (
	"errors"
	"runtime"

	"github.com/gompio/gompio/internal/comm/backend"
)

var errNoMemfd = errors.New("sharing memory between processes needs Linux's memfd, and this is " + runtime.GOOS)

// Create fails on this system.
func (Segments) Create(int) (backend.Memory, backend.Handle, func(), error) {
	return nil, backend.Handle{}, nil, errNoMemfd
}

// Open fails on this system.
func (Segments) Open(backend.Handle, int) (backend.Memory, error) { return nil, errNoMemfd }

func readProcess(int, uintptr, []byte) error { return errors.ErrUnsupported }

func reach() (string, error) { return "", errNoMemfd }
