package group_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/internal/comm/group"
)

func TestWorkIsFinishedWhenTheBodyReturns(t *testing.T) {
	late := errors.New("the save failed")
	for _, failure := range []error{nil, errors.New("diverged")} {
		var order [2][]int
		err := oneNode.run(t, 2, func(ctx context.Context, g *group.Group) error {
			own, err := g.Dup(ctx)
			if err != nil {
				return err
			}
			for i := range 3 {
				cancel := own.OnReturn(func(ctx context.Context) error {
					order[g.Rank()] = append(order[g.Rank()], i)
					assert.NoError(t, own.Barrier(ctx))
					assert.Equal(t, failure != nil, own.BodyFailed())
					return late
				})
				if i == 1 {
					cancel()
				}
			}
			assert.NoError(t, g.Barrier(ctx))
			return failure
		})
		assert.ErrorIs(t, err, late)
		assert.True(t, failure == nil || errors.Is(err, failure))
		assert.Equal(t, [2][]int{{0, 2}, {0, 2}}, order)
	}
}

func TestTheWorkOfAFailedBodyDoesNotHangThoseWhoWaitForIt(t *testing.T) {
	failure := errors.New("diverged")
	assert.ErrorIs(t, oneNode.run(t, 2, func(ctx context.Context, g *group.Group) error {
		own, err := g.Dup(ctx)
		if err != nil {
			return err
		}
		if g.Rank() == 0 {
			own.OnReturn(own.Barrier)
			return failure
		}
		_, err = g.Recv(ctx, 0, 0, nil)
		assert.EqualError(t, err, "rank 0: diverged")
		return err
	}), failure)
}
