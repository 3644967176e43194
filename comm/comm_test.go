package comm_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/comm"
)

func TestBadArgumentsAreNamed(t *testing.T) {
	assert.ErrorContains(t, comm.RunLocal(t.Context(), -1, nil), "cannot start -1 ranks")
	_, err := comm.New(nil)
	assert.Error(t, err)
	assert.NoError(t, comm.RunLocal(t.Context(), 2, func(ctx context.Context, c *comm.Comm) error {
		assert.ErrorContains(t, c.Send(ctx, 2, 0, nil), "no rank 2 among 2")
		assert.ErrorContains(t, c.Send(ctx, 0, -1, nil), "tag -1")
		_, err := c.Recv(ctx, 0, comm.MaxTag+1, nil)
		assert.ErrorContains(t, err, "tag 32768")
		err = errors.Join(c.Barrier(ctx), c.Free(), c.Free())
		assert.ErrorContains(t, c.Barrier(ctx), "has been freed")
		return err
	}))
}

func TestOneRanksBadCollectiveDoesNotHangTheOthers(t *testing.T) {
	for cause, call := range map[string]func(context.Context, *comm.Comm) error{
		"no rank 7":      func(ctx context.Context, c *comm.Comm) error { return c.Broadcast(ctx, 7, nil) },
		"operation 0":    func(ctx context.Context, c *comm.Comm) error { return c.Allreduce(ctx, []int64{1}, 0) },
		"a buffer of 11": func(ctx context.Context, c *comm.Comm) error { return c.Allgather(ctx, []byte{1}, make([]byte, 11)) },
	} {
		assert.NoError(t, comm.RunLocal(t.Context(), 3, func(ctx context.Context, c *comm.Comm) error {
			if c.Rank() == 1 {
				assert.ErrorContains(t, call(ctx, c), cause)
			}
			assert.Regexp(t, "^rank 1: .*"+cause, c.Barrier(ctx))
			return nil
		}))
	}
}

func TestTheFirstCauseIsReturnedRatherThanItsEchoes(t *testing.T) {
	cause := errors.New("bad input")
	err := comm.RunLocal(t.Context(), 4, func(ctx context.Context, c *comm.Comm) error {
		if c.Rank() == 2 {
			return cause
		}
		return c.Barrier(ctx)
	})
	assert.ErrorIs(t, err, cause)
	assert.EqualError(t, err, "rank 2: bad input")
}

func TestRunNeverFallsBack(t *testing.T) {
	for _, test := range []struct {
		env  map[string]string
		want string
	}{
		{map[string]string{"GOMPIO_PROVIDER": "infiniband"}, `"infiniband": there is no provider of that name \(available in this build: local, .*myfabric\)`},
		{map[string]string{"GOMPIO_PROVIDER": "shm"}, `"shm": .*(needs a launcher|memfd)`},
		{map[string]string{"GOMPIO_PROVIDER": "local", "PMI_FD": "99999", "PMI_SIZE": "2"}, "each would run as a job of its own"},
		{map[string]string{"GOMPIO_PROVIDER": "myfabric", "OMPI_COMM_WORLD_SIZE": "2"}, "started 2 ranks, but provider myfabric sees a job of 1"},
	} {
		t.Run(test.want, func(t *testing.T) {
			for name, value := range test.env {
				t.Setenv(name, value)
			}
			assert.Regexp(t, test.want, comm.Run(t.Context(), 2, func(context.Context, *comm.Comm) error { return nil }))
		})
	}
}

func TestARegisteredProviderIsChosenByName(t *testing.T) {
	t.Setenv("GOMPIO_PROVIDER", " MyFabric\r")
	provider := ""
	assert.NoError(t, comm.Run(t.Context(), 5, func(_ context.Context, c *comm.Comm) error {
		provider = c.Provider()
		return nil
	}))
	assert.Equal(t, "myfabric", provider)
	for _, name := range []string{"myfabric", "mpi", ""} {
		assert.Panics(t, func() { comm.Register(name, myFabric{}) }, name)
	}
}
