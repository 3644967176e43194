package judge_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/conformance/judge"
	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/suite"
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

func verdict(t *testing.T, lines string, binding model.Level) judge.Result {
	c, err := suite.Read("f", text)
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
	assert.Equal(t, judge.Pass, verdict(t, right, model.Conventional).Status)
	assert.Equal(t, judge.Fail, verdict(t, right+"0 3 offset=3", model.Conventional).Status)
}
