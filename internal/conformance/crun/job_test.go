package crun

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/conformance/trace"
)

func record(rank int, kind byte, text string) string {
	return fmt.Sprintf("%s%02d%c%-*s$\n", marker, rank, kind, payloadBytes, text)
}

func twoRanks(deliver func(int, *trace.Trace)) *job {
	return &job{Runner: &Runner{}, end: 1, deliver: deliver, ranks: make([]rankState, 2), runs: map[int]*trace.Trace{}, hints: map[string]string{}}
}

func (j *job) feed(text string) error {
	_, _ = j.streams[1].Write([]byte(text))
	return j.readOutput()
}

func TestRecordsOfSeveralRanksMayMixWithOtherText(t *testing.T) {
	var got *trace.Trace
	j, line := twoRanks(func(_ int, run *trace.Trace) { got = run }), "0 0 data="+strings.Repeat("ab", 80)
	output := record(0, '+', line[:payloadBytes]) + "a warning\n[1] " + record(1, '.', "1 0 size=3") + record(0, '~', "") +
		strings.ReplaceAll(record(0, '.', line[payloadBytes:]), "\n", "\r\n") + record(0, '.', "end") + record(1, '.', "end")
	for _, c := range output {
		require.NoError(t, j.feed(string(c)))
	}
	assert.Equal(t, line+"\n1 0 size=3\n", got.String())
	assert.Equal(t, []string{"a warning"}, j.messages)
	assert.ErrorContains(t, j.feed(record(0, '.', "0 1")[:50]+record(1, '.', "1 1")), "not a whole record")
}

func TestAJobSpinsOnlyWhileAllItsRanksDo(t *testing.T) {
	j := twoRanks(nil)
	require.NoError(t, j.feed(strings.Repeat(record(0, '~', ""), 50)+strings.Repeat(record(1, '~', ""), 50)))
	assert.Equal(t, tick, j.stall.spun, "the ranks waited for the disk in turn")
	require.NoError(t, j.feed(strings.Repeat(record(0, '~', "")+record(1, '~', ""), 9)))
	assert.Equal(t, 10*tick, j.stall.spun)
	require.NoError(t, j.feed(record(1, '.', "1 0")))
	assert.Zero(t, j.stall)
}

func TestATimeoutShrinksOnlyForWhatHasHung(t *testing.T) {
	const s = time.Second
	limits := timeouts{hung: map[string]stall{}}
	assert.False(t, limits.expired("read", stall{29 * s, 9 * s}, false))
	assert.True(t, limits.expired("read", stall{11 * s, 11 * s}, false))
	assert.True(t, limits.expired("read", stall{3 * s, 3 * s}, true))
	limits.record("read", stall{11 * s, 11 * s})
	assert.True(t, limits.expired("read", stall{s, s}, false))
	assert.False(t, limits.expired("read", stall{idle: 29 * s}, false), "a rank is starved or waits for the disk")
	assert.False(t, limits.expired("write", stall{9 * s, 9 * s}, false))
	limits.ended(stall{s, s})
	assert.False(t, limits.expired("read", stall{2 * s, 2 * s}, false), "this machine has been as slow before")
	limits.record("sync", stall{idle: 31 * s})
	assert.True(t, limits.expired("sync", stall{idle: 6 * s}, false))
	limits.fixed = time.Minute
	assert.False(t, limits.expired("read", stall{50 * s, 50 * s}, false))
}

func FuzzReadOutput(f *testing.F) {
	f.Add(record(0, '.', "pid 7") + record(1, '+', "1 0 size=") + record(1, '.', "3") + record(0, '.', "end") + record(1, '.', "end"))
	f.Fuzz(func(t *testing.T, output string) {
		j := twoRanks(func(int, *trace.Trace) {})
		if j.feed(output) == nil {
			assert.LessOrEqual(t, j.next, strings.Count(output, "end"))
		}
	})
}
