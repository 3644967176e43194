//go:build !race

package mpiio_test

import (
	"testing"

	"github.com/gompio/gompio/mpiio"
)

func TestSmallCallsAllocateNothing(t *testing.T) {
	for _, algorithm := range []string{"two_phase", "independent"} {
		oneNode.withFile(t, 1, create, "", func(r rank) {
			buffer := mpiio.Slice(make([]byte, 128))
			for _, call := range accessCalls[:6] {
				for _, access := range []accessFunc{call.write, call.read} {
					r.Zero(testing.AllocsPerRun(200, func() {
						if _, err := access(r.File, r.ctx, buffer); err != nil {
							r.NoError(err)
						}
					}), call.name)
				}
			}
		}, mpiio.WithInfo(mpiio.Info{"gompio_algorithm": algorithm}))
	}
}
