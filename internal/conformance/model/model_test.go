package model

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
)

// predict runs statements that are separated by semicolons.
func predict(statements string) (*Prediction, error) {
	text := scenario.Header + "\nscenario s\n" + strings.ReplaceAll(statements, ";", "\n")
	scenarios, err := scenario.Parse("f", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return Predict(scenarios[0])
}

func TestScenariosWithNoSingleOutcomeAreRefused(t *testing.T) {
	const two = "ranks 2; file 16; open rdwr;"
	for statements, want := range map[string]string{
		two + "write_at 0 4 byte":                                    "conflicts",
		two + "0: write 4 byte; barrier; 1: read 4 byte":             "conflicts",
		two + "0: write 4 byte; sync; 1: read 4 byte":                "conflicts",
		two + "0: read 4 byte; 1: write 4 byte":                      "conflicts",
		two + "0: write_at 40 1 byte; 1: read_at 20 1 byte":          "conflicts",
		two + "0: get_size; 1: write_at 20 1 byte":                   "conflicts",
		two + "set_size 4; get_size":                                 "conflicts",
		two + "0: iwrite_at 0 4 byte &a; 0: read 1 byte; 0: wait a":  "conflicts",
		two + "write_shared 2 byte":                                  "take turns",
		two + "set_view rank byte byte; write_ordered 1 byte":        "same view",
		two + "read 20 byte; write 1 byte":                           "seek first",
		two + "set_size rank":                                        "same size",
		two + "read_at_all -rank 1 byte":                             "on all ranks or on none",
		two + "iread 1 byte &a; sync; wait a":                        "outstanding",
		two + "set_view 0 int resized(int,0,6)":                      "whole etypes",
		two + "set_view 0 int int; read 1 float":                     "not of the etype's types",
		two + "set_view 0 long long external32; 0: write long[2^40]": "does not fit",
		two + "0: send 1":                                            "do not match",
		two + "inspect":                                              "close the file first",
		"open rdonly; get_size":                                      "f:4: s: rank 0, get_size: the file is not open",
		two + "get_size => 15":                                       "f:6: s: rank 0, get_size: the scenario expects size=15, but the model gives 16",
	} {
		_, err := predict(statements)
		assert.ErrorContains(t, err, want, statements)
	}
}

func TestAScenarioMovesALimitedAmount(t *testing.T) {
	_, err := predict("truncate 64K; for k in 0..256; inspect; end")
	assert.ErrorContains(t, err, "f:5: s: rank 0, inspect: the scenario reads, writes and inspects more than 16 MiB")
}

func TestTruncatingForgetsExactlyTheBytesBeyond(t *testing.T) {
	for _, size := range []int64{0, 1, 63, 64, 65, 199} {
		f := newFile()
		for offset := range int64(200) {
			f.put(offset, cell{value: 7})
		}
		f.resize(size)
		f.resize(200)
		assert.Equal(t, strings.Repeat("07", int(size))+strings.Repeat("00", 200-int(size)), f.excerpt(0, 200).Text)
	}
}

func TestOrderedAccessesAreAccepted(t *testing.T) {
	for _, statements := range []string{
		"0: write 4 byte; fence; 1: read 4 byte", "0: read 4 byte; barrier; 1: write 4 byte",
		"set_atomicity 1; 0: write 4 byte; barrier; 1: read 4 byte", "write_at 20+rank 1 byte; read_at 20+rank 1 byte",
	} {
		_, err := predict("ranks 2; file 16; open rdwr;" + statements)
		assert.NoError(t, err, statements)
	}
}

func TestWhatTheStandardLeavesOpenIsMarked(t *testing.T) {
	p, err := predict(`file "ab"; open rdwr; write_at 3 "d"; read 5 byte; get_position; seek -1; get_size`)
	require.NoError(t, err)
	at := func(step int) Expectation { return p.Calls[trace.Key{Step: step}] }
	assert.Equal(t, "61620064eeeeeeeeee", at(3)["data"].Text)
	assert.Equal(t, []Level{Required, Required, Conventional, Required, Unspecified, Required}, at(3)["data"].Levels[:6])
	assert.Equal(t, Required, at(3)["count"].Level)
	assert.Equal(t, Conventional, at(4)["offset"].Level)
	assert.Equal(t, 5, p.Erroneous)
}

// Whatever a file holds, the parser and the model answer with a prediction or a located error.
func FuzzParseAndPredict(f *testing.F) {
	f.Add("ranks 2; file 40; open rdwr append a=b; set_view 4*rank int vector(2,1,2,int) external32; seek -1 end; iread_all 3 int &a; poll a => int[]")
	f.Add(`ranks 3; open wronly create sequential; write_ordered {"a" | int[2 of i]}; set_view current short_int short_int; get_view`)
	f.Add("vary n in 1..2; file 9; open rdonly; for k in 0..$n; set_view $k byte darray(2,1,[4],[cyclic(1)],[2],c,byte); read_at 1 1 hindexed([1],[-2],byte); end")
	f.Add("file 8; open rdwr; set_view 0 int struct([1,0],[4,8],[int,subarray([2],[1],[0],c,int)]); seek_shared 0 end; get_byte_offset 2; preallocate 9")
	f.Fuzz(func(t *testing.T, statements string) {
		if _, err := predict(statements); err != nil {
			assert.Regexp(t, `^f:\d+: `, err.Error())
		}
	})
}
