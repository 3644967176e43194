package crun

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
	return Repro(c, nil)
}

func TestReproFoldsRanksAndLoops(t *testing.T) {
	program := repro(t, "ranks 3\nopen rdwr create\nfor k in 0..999\nwrite_at 12*$k+4*rank int[7]\nend\nseek {5|1|4}\n")
	assert.Contains(t, program, "for (long i = 0; i < 999; i++) {")
	assert.Contains(t, program, "MPI_File_write_at(fh, (12 + 12 * i) + 4 * rank,")
	assert.Contains(t, program, "MPI_File_seek(fh, BY_RANK(5, 1, 4), MPI_SEEK_SET)")
	assert.NotContains(t, program, "pattern")
	assert.Less(t, strings.Count(program, "\n"), 70)
}

func TestTheProbeOpensUnderTheHints(t *testing.T) {
	assert.Regexp(t, `(?s)MPI_Info_set\(info, "gompio_driver", "nfs"\).*MPI_MODE_CREATE, info, &fh`, probeBody(map[string]string{"gompio_driver": "nfs"}))
}

func TestReproSpellsOutTheBytesThatAreRequired(t *testing.T) {
	program := repro(t, "file \"abcc\"\nopen rdwr\nwrite_at 6 \"z\"\nread_at 3 5 byte\n")
	assert.Contains(t, program, `"the buffer", buf, "63*1 00?2 7a*1 00?1 ee*4"`)
	assert.Contains(t, program, `"the file", file, "61+3 63*1 00?2 7a*1"`)
	assert.Contains(t, repro(t, "file int[4096 of 1 + i%2]"), `"the file", file, ints(4096, 1, 1, 2), 16384)`)
}

func TestUsersTextStaysText(t *testing.T) {
	program := repro(t, `rule */ int evil; /* ??/
file "\"??/\\ 12"
open rdwr key=a\
`)
	header, _, _ := strings.Cut(program, "*/")
	assert.Contains(t, header, "int evil")
	assert.NotContains(t, program, "??")
	assert.Contains(t, program, `"\042\077\077/\134 12", 8)`)
	assert.Contains(t, program, `MPI_Info_set(info, "key", "a\134")`)
}
