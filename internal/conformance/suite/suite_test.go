package suite

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
)

func folder(files map[string]string) []Folder {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return []Folder{{fsys, "mine"}}
}

const family = scenario.Header + "\nscenario a/$x\nvary x in one two\nfile 3\nscenario ab\nfile 4\n"

func TestPatternsSelectNamesAndFolders(t *testing.T) {
	for pattern, want := range map[string]string{"a": "a/one a/two", "a/": "a/one a/two", "*o*e": "a/one", "a*": "a/one a/two ab"} {
		cases, err := Load(folder(map[string]string{"x.scenario": family, "notes.txt": "?"}), []string{pattern}, nil)
		require.NoError(t, err)
		var names []string
		for _, c := range cases {
			names = append(names, c.Name)
		}
		assert.Equal(t, want, strings.Join(names, " "), pattern)
	}
}

func TestLoadRefusesWhatWouldCheckNothing(t *testing.T) {
	_, err := Load(folder(map[string]string{"x.scenario": family}), []string{"a", "b("}, nil)
	assert.EqualError(t, err, `no scenario matches "b("`)
	_, err = Load(folder(map[string]string{"x.scenario": family}), nil, []string{"*"})
	assert.ErrorContains(t, err, "excluded")
	_, err = Load(folder(map[string]string{"x.scenario": family}), []string{"a"}, []string{"a"})
	assert.ErrorContains(t, err, "excluded")
	_, err = Load(folder(map[string]string{"x.txt": family}), nil, nil)
	assert.ErrorContains(t, err, "mine has no scenarios")
	_, err = Load(folder(map[string]string{"x.scenario": family, "y.scenario": family}), nil, nil)
	assert.EqualError(t, err, "mine/y.scenario:2: a/one: the name is taken by mine/x.scenario:2")
}

func TestARecordingCountsOnlyWhileItsScenarioIsUnchanged(t *testing.T) {
	cases, err := Load(folder(map[string]string{"x.scenario": family}), nil, nil)
	require.NoError(t, err)
	run := &trace.Trace{Ending: trace.Hang, Results: map[trace.Key]trace.Result{
		{Step: 0}: {}, {Step: 1}: {}, {Step: 3}: {}, {Step: 2, Rank: 1}: {"size": "3", "data": ""},
	}}
	recording := Recording{Library: "some MPI"}
	for _, c := range cases {
		recording.Add(c.Scenario, run)
	}
	edited := strings.Replace(family, "file 4", "file 5", 1)
	cases, err = Load(folder(map[string]string{"x.scenario": edited, RecordingFile: recording.String()}), nil, nil)
	require.NoError(t, err)
	assert.Equal(t, run, cases[0].ROMIO)
	assert.Nil(t, cases[2].ROMIO)
}

// The sample uses all of the format. If the recording still fits it and shows the model's values, then
// its statements, implied steps, pattern bytes and digests mean what they did.
func TestVersion1StaysReadable(t *testing.T) {
	cases, err := Load([]Folder{{FS: os.DirFS("testdata/version1")}}, nil, nil)
	require.NoError(t, err)
	require.Len(t, cases, 9)
	for _, c := range cases {
		require.NotNil(t, c.ROMIO, c.Name)
		result := c.Judge(c.ROMIO, model.Required)
		assert.Equal(t, Pass, result.Status, "%v", result)
	}
}

func TestANewerRecordingIsRefused(t *testing.T) {
	_, err := Load(folder(map[string]string{"x.scenario": family, RecordingFile: "\ufeffgompio-recording 2\r\n"}), nil, nil)
	assert.EqualError(t, err, `mine/romio.recording:1: the file is in version "2" of the format, and this gompio reads version 1`)
}

func FuzzReadRecording(f *testing.F) {
	f.Add(recordingHeader + "\nlibrary x\n\nscenario a 01\n0 0-3,5 size=1\nhang\n")
	f.Fuzz(func(t *testing.T, text string) {
		if recording, err := ReadRecording("r", strings.NewReader(text)); err == nil {
			_, err = ReadRecording("r", strings.NewReader(recording.String()))
			assert.NoError(t, err)
		}
	})
}
