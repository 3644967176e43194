package scenario

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/gompio/gompio/internal/conformance/trace"
)

const sample = Header + `
table call  verb          at
  plain     write         {}
  explicit  write_at_all  {2 * rank}   # a comment
scenario s/$call/$n
  vary call in @call
  vary n in 1..2
  rule It's "prose # (all of it
  ranks $n
  open rdwr create cb_nodes=1
  for k in 0..size-1
    $k: seek $k+$case
  end
  write {"#$a|b}" | int[2 of i+rank]} => {6 | 2}
`

func calls(s *Scenario, rank int) (texts []string) {
	for _, step := range s.Steps {
		if op := step.Ops[rank]; op != nil {
			texts = append(texts, op.Text)
		}
	}
	return texts
}

func TestAFamilyExpands(t *testing.T) {
	scenarios, err := Parse("f", strings.NewReader(sample))
	require.NoError(t, err)
	require.Len(t, scenarios, 4)
	s := scenarios[1]
	assert.Equal(t, "s/plain/2", s.Name)
	assert.Equal(t, `It's "prose # (all of it`, s.Rule)
	assert.Equal(t, []string{"open rdwr create cb_nodes=1", "seek 0+1", `write "#$a|b}"`, "close", "barrier", "inspect", "barrier"}, calls(s, 0))
	assert.Equal(t, []string{"open rdwr create cb_nodes=1", "seek 1+1", "write int[2 of i+rank]", "close", "barrier", "barrier"}, calls(s, 1))
	write := s.Steps[3].Ops[1]
	assert.Equal(t, []int64{1, 2}, write.Data.Values)
	assert.Equal(t, trace.Result{"count": "2"}, write.Expect)
}

func TestFilesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	clean, err := Parse("f", strings.NewReader(sample))
	require.NoError(t, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(sample, "\n", " \r\n"), "CR": strings.ReplaceAll(sample, "\n", "\r"),
		"BOM": "\ufeff" + sample, "UTF-16": wide, "tabs": strings.ReplaceAll(sample, " ", "\t"),
		"no-break spaces": strings.ReplaceAll(sample, " ", "\u00a0"),
		"capitals":        strings.NewReplacer("open", "MPI_File_Open", "for", "FOR", "$k", "$K", "table call", "Table CALL").Replace(sample),
	} {
		scenarios, err := Parse("f", strings.NewReader(text))
		require.NoError(t, err, name)
		assert.Equal(t, clean[3].Digest(), scenarios[3].Digest(), name)
	}
}

func TestErrorsNameTheFileAndLine(t *testing.T) {
	const start = Header + "\nscenario s\n"
	for text, want := range map[string]string{
		"":                                              "f:1: the file must start with",
		"# hello\ngompio-scenarios 2\nnew (":            `f:2: the file is in version "2"`,
		Header + "\nopen rdwr":                          "f:2: expected scenario or table",
		Header + "\ntable t a\nx":                       "f:3: the row has 1 words",
		start:                                           "f:2: scenario s makes no calls",
		start + "wrte 1":                                `f:3: "wrte" is not a statement`,
		start + "\nread_at 1":                           "f:4: BUFFER is missing (the form is: read_at OFFSET BUFFER)",
		start + "seek 1 ned":                            "f:3: expected set, cur or end",
		start + "read 1 integer":                        `f:3: "integer" is not one of the types`,
		start + `file "abc`:                             "f:3: a quote is not closed",
		start + "file short[70000]":                     "f:3: 70000 does not fit",
		start + "seek $x":                               "f:3: $x has no value here",
		start + "for k in 1\nbarrier":                   "f:3: this for has no end",
		start + "ranks 2\n0: sync":                      "f:4: sync is collective",
		start + "1: get_size":                           "f:3: 1: names a rank outside 0..0",
		start + "iread 1 int &a":                        "f:3: nothing waits for &a",
		start + "get_size => count=1":                   `f:3: get_size gives no "count"`,
		start + `write 2 int "abc"`:                     "f:3: the buffer spans 8 bytes, and the data has only 3",
		start + "vary n in 1..0\nsync":                  "f:3: vary has no values",
		start + "type dup(contiguous(5G,byte))":         "f:3: MPI's contiguous takes an int, which cannot hold 5368709120",
		start + "type vector(2,1,2G,byte)":              "f:3: MPI's vector takes an int",
		start + "file \"caf\xe9\"":                      "is not UTF-8",
		start + "race off":                              `f:3: unexpected "off" after race`,
		start + "for k in 1\nend get_size":              `f:4: unexpected "get_size" after end`,
		start + "ranks 2\n1:\nget_size":                 "f:4: no call follows 1:",
		start + "read 1 vector(2,1,0,int)":              "f:3: the buffer of a read cannot hold a byte twice",
		start + "read 3 resized(vector(2,1,2,int),0,4)": "cannot hold a byte twice",
		start + "read 2 resized(vector(2,1,2,int),0,4)\nwrite 1 vector(2,1,0,int)\nstop": `f:5: "stop" is not a statement`,
		start + "ranks 17":                         "f:3: ranks is 17",
		start + "write 2M byte":                    "f:3: the buffer spans more than",
		start + "type vector(1G,1,2,int)":          "f:3: the datatype has more than",
		start + "for k in 0..1G\nend":              "f:3: 0..1G has more than",
		start + strings.Repeat("for k in 1\n", 99): "f:11: loops nest more than",
		start + "for a in 1..999\nfor b in 1..999\nfor c in 1..999\nend\nend\nend": "the file expands to more than",
		strings.Repeat("#\n", MaxFileBytes):                                        "f:1: the file is larger than",
	} {
		_, err := Parse("f", strings.NewReader(text))
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
}
