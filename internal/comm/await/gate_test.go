package await

import (
	"math"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

// With sleeps of an hour, a single lost wake-up would hang this test.
func TestNoWakeUpIsLostAcrossTheWrapAround(t *testing.T) {
	assert.EqualValues(t, 8, unsafe.Sizeof(Gate{}))
	const players, turns, first = 4, 2000, math.MaxUint32 - 1000
	for _, goroutines := range []bool{true, false} {
		var (
			gate    Gate
			playing sync.WaitGroup
		)
		policy := NewPolicy(players, goroutines)
		policy.Advance(&gate, first)
		for player := range uint32(players) {
			playing.Go(func() {
				for turn := player; turn < turns; turn += players {
					for !gate.Reached(first + turn) {
						policy.Sleep(&gate, first+turn, time.Hour, nil, nil)
					}
					assert.Equal(t, first+turn+1, policy.Advance(&gate, 1))
				}
			})
		}
		playing.Wait()
		assert.Zero(t, gate.sleepers.Load())
	}
}

func TestCrowdedRanksDoNotSpin(t *testing.T) {
	for _, goroutines := range []bool{true, false} {
		free, crowded := NewPolicy(1, goroutines).Start(0), NewPolicy(1<<20, goroutines).Start(0)
		assert.True(t, free.Pause() && free.Spinning())
		assert.True(t, crowded.Pause() && !crowded.Spinning())
	}
}

func TestBackoffSleepsForAFractionOfTheWaitUpToItsBound(t *testing.T) {
	backoff, waited := Backoff{Longest: 50 * time.Millisecond}, time.Duration(0)
	for range 200 {
		sleep := backoff.Next()
		assert.LessOrEqual(t, sleep, min(max(waited/8, shortestSleep), backoff.Longest))
		waited += sleep
	}
	assert.Greater(t, backoff.Next(), backoff.Longest/2)
}
