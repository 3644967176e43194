package report

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/mpiio"
)

// killed is the profile of a job on two ranks that was killed while rank 0 waited in the close.
func killed(t require.TestingT) []byte {
	text, err := os.ReadFile("../../../../internal/profile/testdata/version1.json")
	require.NoError(t, err)
	return text
}

func render(t *testing.T, r *Report) (text, page string) {
	var terminal, html strings.Builder
	require.NoError(t, r.WriteText(&terminal))
	require.NoError(t, r.WriteHTML(&html))
	_, err := json.Marshal(r)
	require.NoError(t, err)
	return terminal.String(), html.String()
}

func TestAKilledJobSaysWhereItStood(t *testing.T) {
	r, err := parse("profile", killed(t))
	require.NoError(t, err)
	assert.True(t, r.Partial)
	assert.Regexp(t, `partial.*on rank 0.*close on fields.dat.*No file call was under way on rank 1`, strings.Join(r.Notes, " "))
	_, page := render(t, r)
	for _, part := range []string{"Timeline", `<rect class="pending"`, `<rect class="wait"`, "Writes by size", `<rect class="written"`, `<rect class="read"`} {
		assert.Contains(t, page, part)
	}
	assert.NotRegexp(t, `ZgotmplZ|<script|src=|href=|url\(`, page)
}

func TestNamesAndHintsStayText(t *testing.T) {
	const name = "<img src=x>\x1b[2J\u009b\u202e\n"
	r, err := Load(record(t, name, func(p program) {
		for range 40 {
			p.with(func(*mpiio.File) {}, mpiio.WithInfo(mpiio.Info{"cb_config_list": "<img>\x1b:1,*:1"}))
		}
	}))
	require.NoError(t, err)
	require.Contains(t, ids(r), "many-opens")
	text, page := render(t, r)
	assert.Contains(t, text, `<img src=x>\x1b[2J\u009b\u202e\n`)
	assert.Contains(t, page, `cb_config_list=&#34;&lt;img&gt;\x1b`)
	assert.NotContains(t, page, "<img")
	assert.False(t, strings.ContainsAny(text+page, "\x1b\u009b\u202e"))
	assert.True(t, strings.HasSuffix(string(r.Files[0].Name), name))
}

func TestAFolderGivesItsNewestReadableProfile(t *testing.T) {
	folder := t.TempDir()
	put := func(name string, text []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), text, 0o600))
	}
	_, err := Load(folder)
	assert.ErrorContains(t, err, "holds no profile")

	put("profile-1.json", []byte("rubbish"))
	_, err = Load(folder)
	assert.ErrorContains(t, err, "profile-1.json: not a profile")

	put("profile-2.json", killed(t))
	newest := bytes.Replace(killed(t), []byte(`"created":"2`), []byte(`"created":"3`), 1)
	put("profile-3.json", newest[:len(newest)/2])
	put("profile-4.json", bytes.Replace(newest, []byte(`"version":1`), []byte(`"version":9`), 1))
	put("profile-5.json", bytes.Replace(killed(t), []byte(`"created":"2`), []byte(`"created":"4`), 1)[:4200])
	r, err := Load(folder)
	require.NoError(t, err)
	assert.EqualValues(t, filepath.Join(folder, "profile-3.json"), r.Profile)
	assert.Regexp(t, `lost the records of 1 rank.*Skipped .*profile-5.json: the records of all ranks.*holds 5 profiles`, strings.Join(r.Notes, " "))

	r, err = Load(filepath.Join(folder, "profile-2.json"))
	require.NoError(t, err)
	assert.Len(t, r.Ranks, 2)
}

func TestWhatCannotBeAProfileIsNotRead(t *testing.T) {
	folder := t.TempDir()
	pipe, huge := filepath.Join(folder, "profile-1.json"), filepath.Join(folder, "profile-2.json")
	require.NoError(t, unix.Mkfifo(pipe, 0o600))
	require.NoError(t, os.WriteFile(huge, killed(t), 0o600))
	require.NoError(t, os.Truncate(huge, 1<<40))
	_, err := Load(folder)
	assert.ErrorContains(t, err, "profile-1.json: not a profile: it is no regular file")
	assert.ErrorContains(t, err, "profile-2.json: not a profile: it has 1099511627776 bytes")
}

func FuzzReport(f *testing.F) {
	compact := bytes.ReplaceAll(killed(f), []byte("  "), nil)
	f.Add(compact)
	f.Add(bytes.ReplaceAll(compact, []byte(`"cb_nodes":"2"`), []byte(`"cb_buffer_size":"9","romio_cb_write":"disable","romio_ds_read":"enable"`)))
	f.Add(bytes.ReplaceAll(compact, []byte(`"count":`), []byte(`"count":999`)))
	f.Add([]byte(`{"version":1,"size":3,"stride":1,"ranks":[null]}`))
	f.Add([]byte(`{"version":1,"size":3,"stride":1,"ranks":[{"files":[{"map":{"step":-1},"calls":{"write":{"count":5000}}}]}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if r, err := parse("profile", text); err == nil {
			terminal, _ := render(t, r)
			require.NotContains(t, terminal, "\x1b")
		}
	})
}
