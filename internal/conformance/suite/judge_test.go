package suite

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
)

const text = scenario.Header + `
scenario s
  file "ab"
  open rdonly
  read 3 byte
  get_position
  write "x"
`

// right is a correct trace, of which later lines replace earlier ones.
const right = `0 0-1,5
0 2 count=2 elements=2 data=6162eeeeeeeeee
0 3 offset=2
0 4 error=ERR_READ_ONLY
0 6 size=2 data=6162
`

func verdict(t *testing.T, lines string, binding model.Level) Result {
	c, err := Read("f", text)
	require.NoError(t, err)
	c.ROMIO = trace.New()
	require.NoError(t, c.ROMIO.Add(right))
	run := trace.New()
	require.NoError(t, run.Add(lines))
	return c.Judge(run, binding)
}

func TestVerdicts(t *testing.T) {
	for lines, want := range map[string]string{
		right: "^PASS s$",
		right + "0 2 count=2 elements=2 data=616200eeeeeeee": "^PASS s$",
		right + "0 2 count=2 elements=2 data=6162ee00eeeeee": `(?s)^FAIL s\n.*f:5: rank 0: read 3 byte\n +data: got .*, want .*rule: a read delivers`,
		right + "0 2 count=3 elements=3 data=6162eeeeeeeeee": "count: got 3, want 2",
		right + "0 2 count=2 elements=2":                     `data: got "", want "ab`,
		right + "0 1 error=ERR_IO":                           "error: got ERR_IO, want SUCCESS",
		right + "0 3 offset=3":                               `^PASS s \(left open.*get_position gives offset 3, ROMIO 2\)$`,
		right + "0 4 error=ERR_ACCESS\n0 6 size=3":           `^PASS s \(left open.*ERR_ACCESS, ROMIO ERR_READ_ONLY\)$`,
		"0 0-1\nhang": `read 3 byte\n +outcome: got hang`,
		"":            "outcome: got crash",
	} {
		assert.Regexp(t, want, verdict(t, lines, model.Required).String())
	}
}

func TestConventionsCanBind(t *testing.T) {
	assert.Equal(t, Pass, verdict(t, right, model.Conventional).Status)
	assert.Equal(t, Fail, verdict(t, right+"0 3 offset=3", model.Conventional).Status)
}

func TestAFailureHasASeverityAndACause(t *testing.T) {
	for lines, want := range map[string]string{
		right + "0 2 count=3 elements=3 data=6162eeeeeeeeee": "wrong count or position: a read gives the wrong count at the end of the file",
		right + "0 2 count=2 elements=2 data=6100eeeeeeeeee": "lost or wrong data: a read gives the wrong data",
		right + "0 1 error=ERR_IO\n0 2 count=2 elements=2":   "wrong error class: open fails",
		"0 0-1\nhang": "hang or crash: a read hangs at the end of the file",
	} {
		result := verdict(t, lines, model.Required)
		assert.Equal(t, want, string(result.Severity)+": "+result.Cause)
		assert.Regexp(t, `rule: .* \(MPI 3.1, section 13\.`, result.Explain())
	}
}

func TestOldBytesAreCalledStale(t *testing.T) {
	c, err := Read("f", scenario.Header+"\nscenario s\nranks 2\nfile \"old\"\nopen rdwr\n0: write \"new\"\nfence\n1: read 3 byte")
	require.NoError(t, err)
	for data, want := range map[string]string{
		"6e6c64": `(?s)a read gives stale data after another rank's write.*byte 1 is the first.*section 13.6.1`,
		"6e6c00": `(?s)a read gives the wrong data.*section 13.4.1`,
	} {
		run := trace.New()
		require.NoError(t, run.Add("0 0-4\n1 0-4\n0 3 count=3 elements=3 intact=1\n1 5 count=3 elements=3 data="+data+"eeeeeeee"))
		assert.Regexp(t, want, c.Judge(run, model.Required).Explain())
	}
}
