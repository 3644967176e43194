//go:build ofi

package ofi

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/wire"
)

type transcript []byte

func (t *transcript) Deliver(_ int, _ wire.Header, payload []byte) error {
	*t = append(*t, payload...)
	return nil
}

func (t *transcript) Lost(int, error) { *t = append(*t, '!') }

func message(from, number uint64, payload string) []byte {
	envelope := binary.LittleEndian.AppendUint64(nil, number<<32|from)
	return slices.Concat(envelope, make([]byte, wire.HeaderSize), []byte(payload))
}

func TestMessagesAreDeliveredInTheOrderSent(t *testing.T) {
	var got transcript
	l := &link{
		job:      &backend.Job{Topology: backend.NewTopology(3, func(rank int) int { return rank })},
		receiver: &got, peers: map[int]*peer{},
	}
	for _, m := range [][]byte{
		message(1, 2, "d"), message(1, 1, "c"), message(2, 0, "a"),
		message(3, 0, "no such rank"), {1, 0, 0},
		message(1, 0, "b"), message(1, 3, "e"),
	} {
		l.arrived(m)
		clear(m) // its slot is used again
	}
	assert.Equal(t, "abcde", string(got))
}
