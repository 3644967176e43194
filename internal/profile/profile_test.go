package profile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gompio/gompio/internal/comm/backend"
)

// recorded is from a C program on two ranks of the drop-in. It was killed while rank 0 waited in the close.
func recorded(t require.TestingT) []byte {
	text, err := os.ReadFile("testdata/version1.json")
	require.NoError(t, err)
	return text
}

func load(t *testing.T, path string) *Job {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, json.Valid(text))
	job, damaged, err := Parse(text)
	require.NoError(t, err)
	require.Zero(t, damaged)
	return job
}

func TestVersion1KeepsEveryField(t *testing.T) {
	job := load(t, "testdata/version1.json")
	require.Len(t, job.Ranks, 2)
	rank := job.Ranks[0]
	assert.True(t, rank.Partial)
	assert.Equal(t, "close", rank.Pending[0].Call)
	calls := rank.Files[0].Calls
	assert.Equal(t, []Bucket{{512, 48, calls["write_at"].Time.Total()}}, calls["write_at"].Sizes)
	assert.Positive(t, calls["sync"].Time[Sync])

	again, err := json.Marshal(job)
	require.NoError(t, err)
	withTrailer := string(again[:len(again)-len("]}")]) + "," + trailer
	assert.JSONEq(t, string(recorded(t)), withTrailer)
}

func TestDamageCostsOnlyItsRank(t *testing.T) {
	text := recorded(t)
	second := page + longestLine
	torn := bytes.Clone(text)
	copy(torn[second+100:], make([]byte, 50))
	for name, damaged := range map[string][]byte{
		"torn":          torn,
		"cut in a line": text[:second+100],
		"cut at a line": text[:second],
		"no such rank":  bytes.Replace(text, []byte(`{"rank":1,`), []byte(`{"rank":7,`), 1),
	} {
		job, lost, err := Parse(damaged)
		require.NoError(t, err, name)
		assert.Equal(t, 1, lost, name)
		assert.Len(t, job.Ranks, 1, name)
	}
}

func TestWhatIsNoProfileIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "not a profile",
		"{}":                     "not a profile",
		`{"version":1,"size":4}`: "not a profile",
		`{"version":2}`:          "has version 2",
	} {
		_, _, err := Parse([]byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func FuzzParse(f *testing.F) {
	compact := bytes.ReplaceAll(recorded(f), []byte("  "), nil)
	f.Add(compact)
	f.Add(compact[:len(compact)/2])
	f.Fuzz(func(t *testing.T, text []byte) {
		job, _, err := Parse(text)
		if err != nil {
			return
		}
		written, err := json.Marshal(job)
		if err != nil {
			return // Go reads some dates that it will not write.
		}
		again, damaged, err := Parse(written)
		require.NoError(t, err)
		require.Zero(t, damaged)
		require.Len(t, again.Ranks, len(job.Ranks))
	})
}

func TestSeriesKeepsItsSumInFewSteps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s Series[ByDirection]
		var want, got int64
		for range rapid.IntRange(1, 20).Draw(t, "additions") {
			lo, length := rapid.Int64Range(0, 1<<62).Draw(t, "lo"), rapid.Int64Range(1, 1<<61).Draw(t, "length")
			amount := rapid.Int64Range(1, 1<<40).Draw(t, "amount")
			s.add(1, lo, lo+length, amount)
			want += amount
		}
		for _, amount := range s.Rows[1] {
			require.GreaterOrEqual(t, amount, int64(0))
			got += amount
		}
		require.Equal(t, want, got)
		require.True(t, s.valid())
	})
}

func TestDelaysKeepTheirSumAndTheLatestRank(t *testing.T) {
	var delays map[int]time.Duration
	addDelay(&delays, Delay{77, time.Hour})
	for rank := range 50 {
		addDelay(&delays, Delay{rank, time.Second})
	}
	assert.Len(t, delays, namedRanks+1)
	assert.Equal(t, time.Hour, delays[77])
	assert.Equal(t, (50-namedRanks+1)*time.Second, delays[OtherRanks])
}

func BenchmarkRecord(b *testing.B) {
	r, name := Recorder{log: newLog(nil, 0)}, "data"
	e := Event{Call: "write_all", Counted: true, Transfers: true, Time: Times{IO: 900, Copy: 200, Wait: 400}, Bytes: 4096, Pieces: 1}
	for b.Loop() {
		e.Start, e.Lo, e.Hi = e.Start+2000, e.Hi, e.Hi+e.Bytes
		r.Enter(&name, &e.Call, e.Start)
		r.Leave()
		r.Record(name, &e)
	}
}

func TestAnyJobFitsInOneFileAndKeepsItsTotals(t *testing.T) {
	for _, size := range []int{1, 1 << 20} {
		folder := t.TempDir()
		s := newStore(folder, size, time.Now())
		l := newLog(s, (s.lines-1)*s.job.Stride)
		var want Calls
		for i := range 5000 {
			e := Event{
				Call: fmt.Sprint("write", i%61), Counted: true, Transfers: true, Start: time.Duration(i) * time.Second,
				Time: Times{1e9, 2e9, 3e9, 4e9, 5e9, 6e9}, Bytes: 1 << (i % 40), Pieces: 1e6, Hi: 1 << 41, Late: Delay{i, time.Second},
			}
			l.record(fmt.Sprint(strings.Repeat("\x01", 1000), i%200), &e)
			want.Add(&Calls{Count: 1, Bytes: e.Bytes, Time: e.Time})
			if i%2000 == 0 {
				l.save()
			}
		}
		l.end()

		files, err := os.ReadDir(folder)
		require.NoError(t, err)
		require.Len(t, files, 1)
		info, err := files[0].Info()
		require.NoError(t, err)
		assert.LessOrEqual(t, info.Size(), int64(largestFile+2*page))
		var got Calls
		for _, f := range load(t, fileName(folder, 1)).Ranks[0].Files {
			got.Add(f.Total())
		}
		assert.Equal(t, want, Calls{Count: got.Count, Bytes: got.Bytes, Time: got.Time})
	}
}

func TestRanksShareAFileAndJobsDoNot(t *testing.T) {
	folder := t.TempDir()
	run := func(id string, since time.Time) {
		t.Setenv("PMIX_NAMESPACE", id)
		for rank := range 2 {
			newLog(newStore(folder, 2, since), rank).end()
		}
	}
	start := time.Now()
	run("first", start)
	run("at the same time", start)
	run("first", time.Now())
	require.NoError(t, os.Remove(fileName(folder, 1)))
	run("last", time.Now())

	paths, err := List(folder)
	require.NoError(t, err)
	var ids []string
	for _, path := range paths {
		job := load(t, path)
		assert.Len(t, job.Ranks, 2)
		ids = append(ids, job.ID)
	}
	assert.Equal(t, []string{"last", "first", "at the same time"}, ids)
}

func TestJobsWithinOneProcessEachGetAFile(t *testing.T) {
	folder := t.TempDir()
	var stores []*store
	for range 2 {
		world := &backend.World{InProcess: true, Topology: new(backend.Topology)}
		registry.Lock()
		stores = append(stores, jobOf(world, folder, 2).store)
		registry.Unlock()
	}
	for i, s := range stores {
		path, err := s.path()
		require.NoError(t, err)
		assert.Equal(t, fileName(folder, i+1), path)
	}
}

func TestSearchEndsWhereNoNameCanBeLookedUp(t *testing.T) {
	folder := t.TempDir()
	for os.Mkdir(filepath.Join(folder, "12345678"), 0o700) == nil { // until a profile's path is too long
		folder = filepath.Join(folder, "12345678")
	}
	_, err := newStore(folder, 1, time.Now()).path()
	assert.ErrorContains(t, err, "too long")
}

func TestAFolderThatDoesNotAnswerIsGivenUp(t *testing.T) {
	t.Parallel()
	s, answer := newStore(t.TempDir(), 1, time.Now()), make(chan struct{})
	defer close(answer)
	s.path = func() (string, error) {
		<-answer
		return "", os.ErrClosed
	}
	l := newLog(s, 0)
	l.end()
	assert.True(t, l.failed.Load())
}
