package mpiio_test

import (
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/mpiio"
)

func TestTinyWritesKeepHolesAndForgetEarlierCalls(t *testing.T) {
	type piece struct {
		offset int64
		text   string
	}
	calls := [][3]piece{
		{{0, "aa"}, {2, "bb"}, {4, "cc"}},
		{{1, "EE"}, {}, {8, "D"}}, // The idle rank's last piece lies inside this call's range.
		{{3, "F"}, {12, "gg"}, {12, "gg"}},
	}
	path := oneNode.withFile(t, 3, mpiio.ReadWrite, "...............", func(r rank) {
		for _, call := range calls {
			mine := call[r.me]
			r.EqualValues(len(mine.text), r.moved(r.WriteAtAll(r.ctx, mine.offset, mpiio.Slice([]byte(mine.text)))))
		}
		r.EqualValues(len(calls), r.Stats().TwoPhaseCalls)
		r.Equal(r.me == 0, r.Stats().WriteRequests > 0)
	}, mpiio.WithInfo(mpiio.Info{"romio_cb_write": "enable"}))
	assert.Equal(t, "aEEFcc..D...gg.", contents(t, path))
}

func TestTinyWriteFailsOnAllRanks(t *testing.T) {
	full := switchedOn()
	path := oneNode.withFile(t, 3, create, "", func(r rank) {
		mine := mpiio.Slice(pattern(r.me, 2))
		status, err := r.WriteAtAll(r.ctx, int64(2*r.me), mine)
		r.ErrorIs(err, mpiio.ErrNoSpace)
		r.Zero(status.Bytes)
		r.switchOff(full)
		r.moved(r.WriteAtAll(r.ctx, int64(2*r.me), mine))
		r.EqualValues(2, r.Stats().TwoPhaseCalls)
	}, failing("write", 0, syscall.ENOSPC, full), mpiio.WithInfo(mpiio.Info{"romio_cb_write": "enable"}))
	assert.Equal(t, string(slices.Concat(pattern(0, 2), pattern(1, 2), pattern(2, 2))), contents(t, path))
}
