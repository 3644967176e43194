package mpiio_test

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/testutil/commtest"
	"github.com/gompio/gompio/mpiio"
)

// No rank leaves until all are done, so only a revocation can end a wait on the kept communicator.
func TestASecondOpenThatFailsOnSomeRanksReturnsOnAll(t *testing.T) {
	const ranks = 4
	name := filepath.Join(t.TempDir(), "file")
	var steps atomic.Int64
	var opened, done sync.WaitGroup
	opened.Add(ranks)
	done.Add(ranks)
	fail := func(rank int, _ string) error {
		if rank != 1 || steps.Load() == 0 || steps.Add(1) != 4 { // the last message of the first agreement
			return nil
		}
		time.Sleep(20 * time.Millisecond) // Those that do not need it go ahead.
		return errors.New("cable unplugged")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	require.NoError(t, commtest.Faulty(ctx, ranks, func(rank int) int { return rank }, fail, func(ctx context.Context, c *comm.Comm) error {
		f, err := mpiio.Open(ctx, c, name, mpiio.Create|mpiio.ReadWrite)
		if assert.NoError(t, err) {
			assert.NoError(t, f.Close(ctx))
		}
		opened.Done()
		opened.Wait()
		if c.Rank() == 1 {
			steps.Store(1)
		}
		_, err = mpiio.Open(ctx, c, name, mpiio.ReadWrite)
		assert.ErrorContains(t, err, "cable unplugged")
		done.Done()
		done.Wait()
		return nil
	}))
	assert.NoError(t, ctx.Err(), "a rank hung")
}
