package comm

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/gompio/gompio/internal/comm/group"
)

// Number is a type that can be reduced.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Op is the operation of a reduction.
type Op int

// The operations. A Sum of integers wraps around on overflow. Min and Max are Go's: a NaN wins.
const (
	Sum Op = iota + 1
	Min
	Max
)

// ProcNull is MPI_PROC_NULL: the peer of a [Sendrecv] that sends or receives nothing.
const ProcNull = group.None

// Allreduce replaces each value by its sum, minimum or maximum over all ranks. Every rank gets the
// same bits. The rounding of a sum of floats can depend on the number of ranks and on their nodes.
func Allreduce[T Number](ctx context.Context, c *Comm, values []T, op Op) error {
	if err := c.checkOp(op); err != nil {
		return err
	}
	return group.Reduce(ctx, c.group(), values, code[T](op), func(into, from []T) { apply(op, into, from) })
}

// Scan replaces each value by its sum, minimum or maximum over the ranks up to and including the caller.
func Scan[T Number](ctx context.Context, c *Comm, values []T, op Op) error {
	below := slices.Clone(values)
	err := Exscan(ctx, c, below, op)
	if err == nil && c.Rank() > 0 {
		apply(op, values, below)
	}
	return err
}

// Exscan is [Scan] over the ranks below the caller. Rank 0 gets zeros, so the Sum of each rank's
// count of items is the index of its first.
func Exscan[T Number](ctx context.Context, c *Comm, values []T, op Op) error {
	if err := c.checkOp(op); err != nil {
		return err
	}
	err := group.Scan(ctx, c.group(), values, code[T](op), func(into, from []T) { apply(op, into, from) })
	if err == nil && c.Rank() == 0 {
		clear(values)
	}
	return err
}

// checkOp fails the communicator for a bad operation, since the other ranks are waiting.
func (c *Comm) checkOp(op Op) error {
	if op >= Sum && op <= Max {
		return nil
	}
	c.group().Revoke(fmt.Errorf("reduction with operation %d, which is none of Sum, Min and Max", op))
	return c.group().Err()
}

// code lets the ranks notice that they differ in type or operation.
func code[T Number](op Op) int { return int(reflect.TypeFor[T]().Kind())<<16 | int(op) }

func apply[T Number](op Op, into, from []T) {
	into = into[:len(from)]
	switch op {
	case Sum:
		for i, value := range from {
			into[i] += value
		}
	case Min:
		for i, value := range from {
			into[i] = min(into[i], value)
		}
	case Max:
		for i, value := range from {
			into[i] = max(into[i], value)
		}
	}
}

// Sendrecv sends to one rank and receives from another, and returns how many elements came. Ranks that
// all call it, as in a shift along a row or round a ring, cannot deadlock. Either peer may be the
// caller or [ProcNull]. The messages match those of [Comm.Send] and [Comm.Recv] too.
// T must hold no pointers, and the two slices must not overlap.
func Sendrecv[T any](ctx context.Context, c *Comm, send []T, to int, receive []T, from, tag int) (int, error) {
	element := reflect.TypeFor[T]()
	if element.Size() == 0 || holdsPointers(element) {
		return 0, fmt.Errorf("cannot send elements of type %v: they are empty or hold pointers", element)
	}
	size := int(element.Size())
	message := func(peer int, elements []T) group.Message {
		return group.Message{Peer: peer, Data: unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(elements))), len(elements)*size)}
	}
	n, err := c.group().Sendrecv(ctx, tag, message(to, send), message(from, receive))
	if err == nil && n%size != 0 {
		err = fmt.Errorf("rank %d sent %d bytes, which is no whole number of %v", from, n, element)
	}
	return n / size, err
}

func holdsPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return holdsPointers(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if holdsPointers(t.Field(i).Type) {
				return true
			}
		}
		return false
	}
	return t.Kind() > reflect.Complex128
}
