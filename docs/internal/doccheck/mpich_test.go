//go:build integration

package doccheck

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/testutil/peertest"
)

var (
	mpiName = regexp.MustCompile(`\bMPI_\w*[[:alnum:]]\b`)
	// required matches the names that must follow the rule or be listed.
	required = regexp.MustCompile(`^MPI_(File_[a-z]|Register_datarep|Type_(create_|contiguous|vector|indexed|dup)|` +
		`MODE_|SEEK_|ORDER_|DISTRIBUTE_|DISPLACEMENT_)`)
	// foreign matches those among them that belong to MPI 5, to windows or to attributes, or are C types.
	foreign = regexp.MustCompile(`^MPI_(File_(toint|fromint|errhandler_\w+)$|MODE_NO|Type_create_keyval)`)
)

func TestTableAgreesWithMPICHsHeaders(t *testing.T) {
	source := filepath.Join(t.TempDir(), "names.c")
	require.NoError(t, os.WriteFile(source, []byte("#include <mpi.h>\n"), 0o600))
	declared := mpiName.FindAllString(peertest.Run(t, "cc", "mpich", "-E", "-dD", source), -1)
	declared = slices.Compact(slices.Sorted(slices.Values(declared)))
	listed := mpiName.FindAllString(nameTable(t), -1)

	for _, name := range listed {
		assert.True(t, slices.Contains(declared, name), "MPICH has no %s", name)
	}
	all, functions := scopes(t), 0
	for _, name := range declared {
		if required.MatchString(name) && !foreign.MatchString(name) {
			plain := strings.TrimSuffix(name, "_c")
			assert.True(t, followsRule(all, plain) || slices.Contains(listed, plain), "the table lacks %s", name)
			if strings.HasPrefix(name, "MPI_File_") {
				functions++
			}
		}
	}
	t.Logf("%d MPI_File functions, large-count forms included", functions)
	assert.Greater(t, functions, 60)
}
