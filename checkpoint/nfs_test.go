//go:build nfsbed

package checkpoint_test

import (
	"context"
	"errors"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
)

// This runs under scripts/nfsbed, with each rank on a mount of its own.
func TestStoreOnTwoNFSClients(t *testing.T) {
	const mount = "v4"
	require.NoError(t, comm.RunLocal(t.Context(), 2, func(ctx context.Context, c *comm.Comm) error {
		folder := "/mnt/" + mount + string(rune('a'+c.Rank())) + "/checkpoints/" + mount
		store := checkpoint.NewStore(c, folder, checkpoint.Keep(2))
		// Each client comes to remember names that were missing, and a folder that is then replaced.
		for version, step := range []int{1, 2, 3, 3} {
			s := newState(c, 0)
			if err := store.StartSave(ctx, step, newState(c, version).set()); err != nil {
				return err
			}
			_, err := store.Restore(ctx, s.set())
			if err = errors.Join(err, s.check(c, version), saving(folder+name, cube, 1, version)(ctx, c)); err != nil {
				return err
			}
			if err := verifying(folder+name, cube, 0, nil, version)(ctx, c); err != nil {
				return err
			}
		}
		return nil
	}, comm.WithNodes(func(rank int) int { return rank })))
	require.Equal(t, []string{"ck.npy", "step-2", "step-3"}, filesIn(t, afero.NewOsFs(), "/mnt/"+mount+"a/checkpoints/"+mount))
}
