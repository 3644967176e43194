package fbtl

import (
	"fmt"
	"os"
	"runtime/debug"
)

// mappingSize bounds the file's share of the process's resident memory.
const mappingSize = 16 << 20

var systemPage = int64(os.Getpagesize())

// A mapping shows mappingSize bytes of the file from offset.
type mapping struct {
	offset int64
	bytes  []byte
}

// useMapping gives use the mapping that holds offset, for itself alone. The SIGBUS of a page that
// the file system cannot supply becomes an error.
func (f *File) useMapping(h *handle, offset int64, use func(*mapping) error) (err error) {
	m, err := f.takeMapping(h, offset-offset%mappingSize)
	if err != nil {
		return err
	}
	panicked := debug.SetPanicOnFault(true)
	defer func() {
		debug.SetPanicOnFault(panicked)
		_ = h.unmap(f.mapping.Swap(m)) // Releasing a whole mapping cannot fail.
		cause := recover()
		if fault, ok := cause.(interface{ Addr() uintptr }); ok {
			err = fmt.Errorf("fault at address %#x", fault.Addr())
		} else if cause != nil {
			panic(cause)
		}
	}()
	return use(m)
}

func (f *File) takeMapping(h *handle, offset int64) (*mapping, error) {
	m := f.mapping.Swap(nil)
	if m != nil && m.offset == offset {
		return m, nil
	}
	if err := h.unmap(m); err != nil {
		return nil, err
	}
	bytes, err := h.mapper.Map(offset, mappingSize)
	if err != nil {
		return nil, err
	}
	return &mapping{offset, bytes}, nil
}

func (h *handle) unmap(m *mapping) error {
	if m == nil {
		return nil
	}
	return h.mapper.Unmap(m.bytes)
}
