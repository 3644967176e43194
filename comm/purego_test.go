//go:build !mpi

package comm_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/comm"
)

func TestAForeignLauncherIsRefusedWithAdvice(t *testing.T) {
	for variable, want := range map[string]string{
		"OMPI_COMM_WORLD_SIZE": "Open MPI's mpirun.*-tags mpi",
		"SLURM_STEP_NUM_TASKS": "srun --mpi=pmi2",
		"PMIX_RANK":            "PMIx launcher",
	} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "4")
			assert.Regexp(t, want, comm.Run(t.Context(), 2, func(context.Context, *comm.Comm) error { return nil }))
		})
	}
}

func TestALoneTaskIsAWholeJob(t *testing.T) {
	t.Setenv("SLURM_STEP_NUM_TASKS", "1")
	assert.NoError(t, comm.Run(t.Context(), 3, func(_ context.Context, c *comm.Comm) error {
		assert.Equal(t, 3, c.Size())
		return nil
	}))
}

func TestAMissingBuildTagIsNamed(t *testing.T) {
	t.Setenv("GOMPIO_PROVIDER", "mpi")
	assert.ErrorContains(t, comm.Run(t.Context(), 1, nil), "built without the tag mpi")
}
