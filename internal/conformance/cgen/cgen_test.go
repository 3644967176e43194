package cgen

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/suite"
)

func repro(t *testing.T, body string) string {
	c, err := suite.Read("f", scenario.Header+"\nscenario s\n"+body)
	require.NoError(t, err)
	return Repro(c)
}

func TestReproFoldsRanksAndLoops(t *testing.T) {
	program := repro(t, "ranks 3\nopen rdwr create\nfor k in 0..999\nwrite_at 12*$k+4*rank int[7]\nend\nseek {5|1|4}\n")
	assert.Contains(t, program, "for (long i = 0; i < 1000; i++) {")
	assert.Contains(t, program, "MPI_File_write_at(fh[0], (0 + 12 * i) + 4 * rank,")
	assert.Contains(t, program, "MPI_File_seek(fh[0], BY_RANK(5, 1, 4), MPI_SEEK_SET)")
	assert.NotContains(t, program, "type_darray")
	assert.Less(t, strings.Count(program, "\n"), 160)
}

func TestTheProbeOpensUnderTheHints(t *testing.T) {
	program := Runner(nil, func(string) map[string]string { return map[string]string{"gompio_driver": "nfs"} })
	assert.Contains(t, program, `MPI_MODE_CREATE, hint(MPI_INFO_NULL, "gompio_driver", "nfs"), &file)`)
	assert.Contains(t, program, "static MPI_Info hint(")
}

func TestUsersTextStaysText(t *testing.T) {
	program := repro(t, `rule */ int evil; /* ??/
file "\"??/\\ 12"
open rdwr key=a\
`)
	header, _, _ := strings.Cut(program, "*/")
	assert.Contains(t, header, "int evil")
	assert.NotContains(t, program, "??")
	assert.Contains(t, program, `set_file("\042\077\077/\134 12", 8);`)
	assert.Contains(t, program, `hint(MPI_INFO_NULL, "key", "a\134")`)
}
