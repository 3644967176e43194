// Package transporttest checks that a communicator behaves as gompio needs. Every provider in gompio
// passes it. Run it over your own Transport or Provider, at a few numbers of ranks.
package transporttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/group"
)

var checks = []struct {
	name string
	run  func(*trial)
}{
	{"messages of every size", messageSizes},
	{"order of messages", messageOrder},
	{"truncation", truncation},
	{"allreduce", allreduce},
	{"sums of floats", floatSums},
	{"scan", scan},
	{"sendrecv", sendrecv},
	{"broadcast", broadcast},
	{"allgather", allgather},
	{"exchange", exchange},
	{"split", split},
	{"duplicates", duplicates},
	{"mismatched calls", mismatchedCalls},
	{"concurrent calls", concurrentCalls},
	{"shared memory", sharedMemory},
	{"counter", counter},
}

// Check sends messages of many sizes, up to a few MiB, and runs every collective. All ranks of c
// call it. If any of them sees wrong data, all return an error.
func Check(ctx context.Context, c *comm.Comm) error {
	for _, check := range checks {
		t := newTrial(ctx, c)
		check.run(t)
		if err := t.agree(); err != nil {
			return fmt.Errorf("transporttest: %s: %w", check.name, err)
		}
	}
	return nil
}

// trial is one check on one rank. After wrong data it goes on, to stay in step with the other ranks.
type trial struct {
	ctx        context.Context
	comm       *comm.Comm
	group      *group.Group
	rank, size int
	err        error
}

func newTrial(ctx context.Context, c *comm.Comm) *trial {
	return &trial{ctx: ctx, comm: c, group: (*group.Group)(c), rank: c.Rank(), size: c.Size()}
}

// ok records the first error, and reports whether this one is nil.
func (t *trial) ok(err error) bool {
	if t.err == nil {
		t.err = err
	}
	return err == nil
}

func expect[T any](t *trial, what string, got, want T) {
	if !reflect.DeepEqual(got, want) {
		t.ok(fmt.Errorf("rank %d: %s is %v, not %v", t.rank, what, got, want))
	}
}

func (t *trial) expectBytes(what string, got, want []byte) {
	if !bytes.Equal(got, want) {
		t.ok(fmt.Errorf("rank %d: %s has %d bytes that are not the %d expected", t.rank, what, len(got), len(want)))
	}
}

func (t *trial) agree() error {
	failed := []int64{-1}
	if t.err != nil {
		failed[0] = int64(t.rank)
	}
	err := t.comm.Allreduce(t.ctx, failed, comm.Max)
	switch {
	case t.err != nil:
		return t.err
	case err == nil && failed[0] >= 0:
		return &comm.RankError{Rank: int(failed[0]), Err: errors.New("saw a wrong result")}
	}
	return err
}

// pattern returns bytes that depend on their position and on both numbers.
func pattern(size, first, second int) []byte {
	data := make([]byte, size)
	// A prime period makes a misplaced block show without drawing every byte.
	period, source := min(size, 1021), rand.NewPCG(uint64(first), uint64(second))
	for i := range period {
		data[i] = byte(source.Uint64())
	}
	for filled := period; filled < size; {
		filled += copy(data[filled:], data[:filled])
	}
	return data
}
