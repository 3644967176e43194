package shm_test

import (
	"bytes"
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/comm/transporttest"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/shm"
	"github.com/gompio/gompio/internal/comm/provider/wire"
	"github.com/gompio/gompio/internal/testutil/commtest"
)

// hooked is a link whose fetches go through a function.
type hooked struct {
	wire.NodeLink
	wire.Poller
	before func() bool
}

func (h hooked) Fetch(peer int, address uintptr, buf []byte) bool {
	return h.before() && h.NodeLink.(wire.Fetcher).Fetch(peer, address, buf)
}

func joinWithHook(before func() bool) func(context.Context, *backend.Job) (*backend.World, error) {
	return func(ctx context.Context, job *backend.Job) (*backend.World, error) {
		endpoint := wire.New(job.Rank, job.Topology)
		link, err := shm.NewLink(ctx, job, endpoint)
		if err != nil {
			return nil, err
		}
		return endpoint.Start(hooked{link, link.(wire.Poller), before}, nil), nil
	}
}

func TestTheRingsAloneCarryLongMessages(t *testing.T) {
	assert.NoError(t, commtest.Jobs(t.Context(), 3, nil, joinWithHook(func() bool { return false }), transporttest.Check))
}

func TestABufferThatItsSenderReusedIsNotReceived(t *testing.T) {
	sending, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	reused := make(chan struct{})
	join := joinWithHook(func() bool {
		giveUp()
		<-reused
		return true
	})
	assert.NoError(t, commtest.Jobs(t.Context(), 2, nil, join, func(ctx context.Context, c *comm.Comm) error {
		buf := bytes.Repeat([]byte{1}, 1<<20)
		if c.Rank() == 0 {
			assert.Error(t, c.Send(sending, 1, 0, buf))
			clear(buf)
			close(reused)
			return nil
		}
		_, err := c.Recv(ctx, 0, 0, buf)
		assert.EqualError(t, err, "rank 0: context canceled")
		return nil
	}))
}

func TestSeveralNodesAreRefused(t *testing.T) {
	err := commtest.Jobs(t.Context(), 2, func(rank int) int { return rank }, shm.Join, nil)
	assert.ErrorContains(t, err, "the ranks are on 2 nodes")
}

func TestASegmentHasNoNameAndCanBeOpenedUntilWithdrawn(t *testing.T) {
	var segments shm.Segments
	created, handle, withdraw, err := segments.Create(100)
	require.NoError(t, err)
	opened, err := segments.Open(handle, 100)
	require.NoError(t, err)
	_, err = segments.Open(handle, 200)
	assert.ErrorContains(t, err, "not the expected region")
	withdraw()
	_, err = segments.Open(handle, 100)
	assert.Error(t, err)

	created.Bytes()[99] = 7
	assert.EqualValues(t, 7, opened.Bytes()[99])
	mappings, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	assert.Contains(t, string(mappings), "/memfd:gompio (deleted)")
	assert.NoError(t, created.Close())
	assert.NoError(t, opened.Close())
}
