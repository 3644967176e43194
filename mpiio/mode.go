package mpiio

import (
	"fmt"
	"math/bits"
	"strings"
)

// A Mode says how a file is opened: one of ReadOnly, WriteOnly and ReadWrite, and any options.
type Mode int

// The modes, which are MPI's MPI_MODE_ constants.
const (
	ReadOnly Mode = 1 << iota
	WriteOnly
	ReadWrite
	// Create makes the file if it is missing. It never truncates.
	Create
	// Exclusive makes Create fail if the file exists.
	Exclusive
	DeleteOnClose
	// UniqueOpen promises that the file is not open elsewhere.
	UniqueOpen
	// Sequential allows access only through the shared pointer.
	Sequential
	// Append starts both file pointers at the end of the file, and does nothing else.
	Append
)

var modeNames = [...]string{
	"ReadOnly", "WriteOnly", "ReadWrite", "Create", "Exclusive", "DeleteOnClose", "UniqueOpen", "Sequential", "Append",
}

const knownModes = Append<<1 - 1

// String returns the mode as it is written in Go.
func (m Mode) String() string {
	var names []string
	for i, name := range modeNames {
		if m&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	if unknown := m &^ knownModes; unknown != 0 || m == 0 {
		names = append(names, fmt.Sprintf("%#x", int(unknown)))
	}
	return strings.Join(names, "|")
}

func (m Mode) has(options Mode) bool { return m&options != 0 }

func (m Mode) check() error {
	switch {
	case m&^knownModes != 0:
		return ErrAmode.errorf("mode %v has unknown bits", m)
	case bits.OnesCount(uint(m&(ReadOnly|WriteOnly|ReadWrite))) != 1:
		return ErrAmode.errorf("mode %v needs exactly one of ReadOnly, WriteOnly and ReadWrite", m)
	case m.has(ReadOnly) && m.has(Create|Exclusive):
		return ErrAmode.errorf("mode %v cannot create a file that it only reads", m)
	case m.has(ReadWrite) && m.has(Sequential):
		return ErrAmode.errorf("mode %v cannot both read and write a sequential file", m)
	}
	return nil
}

// allows returns why the mode forbids a call, or nil.
func (m Mode) allows(c call) error {
	changes := c.is(writes) || c == callSetSize || c == callPreallocate
	switch {
	case changes && m.has(ReadOnly):
		return ErrReadOnly.errorf("the file is open read-only")
	case c < callOpen && !changes && m.has(WriteOnly):
		return ErrAccess.errorf("the file is open write-only")
	case m.has(Sequential) && !c.is(sharedPointer):
		return ErrUnsupportedOperation.errorf("a sequential file allows only shared and ordered access")
	}
	return nil
}
