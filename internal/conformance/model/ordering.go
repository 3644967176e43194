package model

import (
	"errors"
	"math"
	"slices"
)

// A sequence's accesses are ordered among themselves, and with no other sequence's.
type sequence struct{ rank, handle, request int }

// everyone is the rank of a change that no single rank can count as its own.
const everyone = -1

const never = math.MaxInt64

// A history is what one sequence has done since its handle was last made consistent.
type history struct {
	sequence
	read, written offsetSet
	end           int64 // one past the last byte written
	sizeSeen      int64 // it relied on the file not growing past this
	resizedFrom   int64 // it changed all bytes from here on
}

// An ordering finds conflicting accesses, whose outcome the standard leaves undefined.
type ordering struct {
	histories []*history
	settled   int64 // every sequence knows that the file is at least this long
}

var errConflict = errors.New("this conflicts with an access by another rank, handle or request; put a fence, a close or a wait between them")

// of finds a sequence's history, and the others that it must keep clear of. A request comes
// after all that its rank did before starting it.
func (o *ordering) of(a sequence) (mine *history, known int64, others []*history) {
	known = o.settled
	for _, f := range o.histories {
		switch f.sequence {
		case a:
			mine, known = f, max(known, f.end)
		case sequence{a.rank, a.handle, 0}:
			known = max(known, f.end)
		default:
			others = append(others, f)
		}
	}
	if mine == nil {
		mine = &history{sequence: a, read: offsetSet{}, written: offsetSet{}, sizeSeen: never, resizedFrom: never}
		o.histories = append(o.histories, mine)
	}
	return mine, known, others
}

// access records bytes as read or written.
func (o *ordering) access(a sequence, offsets []int64, write bool) error {
	mine, known, others := o.of(a)
	for _, offset := range offsets {
		for _, f := range others {
			if f.written.has(offset) || offset >= f.resizedFrom || write && (f.read.has(offset) || offset >= f.sizeSeen) {
				return errConflict
			}
		}
		if write {
			mine.written.add(offset)
			mine.end = max(mine.end, offset+1)
		} else {
			mine.read.add(offset)
		}
	}
	if !write && len(offsets) > 0 && slices.Max(offsets) >= known {
		return o.seeSize(a)
	}
	return nil
}

// seeSize records that an outcome depends on where the file ends.
func (o *ordering) seeSize(a sequence) error {
	mine, known, others := o.of(a)
	for _, f := range others {
		if f.end > known || f.resizedFrom != never {
			return errConflict
		}
	}
	mine.sizeSeen = min(mine.sizeSeen, known)
	return nil
}

// resize records a change of every byte from an offset on.
func (o *ordering) resize(a sequence, from int64) error {
	mine, _, others := o.of(a)
	for _, f := range others {
		if f.end > min(from, o.settled) || len(f.read) > 0 || f.sizeSeen != never || f.resizedFrom != never {
			return errConflict
		}
	}
	mine.resizedFrom, mine.end, o.settled = min(mine.resizedFrom, from), min(mine.end, from), min(o.settled, from)
	return nil
}

// complete makes a request's accesses its rank's own.
func (o *ordering) complete(a sequence) {
	done, _, _ := o.of(a)
	mine, _, _ := o.of(sequence{a.rank, a.handle, 0})
	mine.read.addAll(done.read)
	mine.written.addAll(done.written)
	mine.end, mine.sizeSeen = max(mine.end, done.end), min(mine.sizeSeen, done.sizeSeen)
	o.histories = slices.DeleteFunc(o.histories, func(f *history) bool { return f == done })
}

// forgetReads notes a barrier: what has been read cannot be changed by a later write.
func (o *ordering) forgetReads() {
	for _, f := range o.histories {
		if f.request == 0 {
			clear(f.read)
			f.sizeSeen = never
		}
	}
}

// settle makes the completed accesses of a handle visible to all.
func (o *ordering) settle(handle int, size int64) {
	o.histories = slices.DeleteFunc(o.histories, func(f *history) bool { return f.handle == handle && f.request == 0 })
	if !slices.ContainsFunc(o.histories, func(f *history) bool { return f.end > 0 || f.resizedFrom != never }) {
		o.settled = size
	}
}
