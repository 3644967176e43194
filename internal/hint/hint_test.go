package hint

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func applied(t *testing.T, hints map[string]string) (Settings, []string) {
	s := Defaults()
	warnings, err := s.Apply(hints)
	require.NoError(t, err)
	return s, warnings
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{"4096": 4096, "16M": 16 << 20, "16mb": 16 << 20, " 2 KiB ": 2048, "0.5G": 1 << 29, "2000000000": 1 << 30} {
		s, warnings := applied(t, map[string]string{"cb_buffer_size": text})
		assert.Empty(t, warnings)
		assert.Equal(t, want, s.Aggregation().Window, text)
	}
	for _, text := range []string{"", "0", "-1", "abc", "16X", "2G", "4.096", "4,096", "1e9", strings.Repeat("9", 400)} {
		s, warnings := applied(t, map[string]string{"cb_buffer_size": text})
		assert.Len(t, warnings, 1, text)
		assert.Equal(t, Defaults(), s)
	}
}

func TestUnknownKeys(t *testing.T) {
	for key, want := range map[string]string{
		"cb_node": "did you mean cb_nodes?", "stripping_factor": "did you mean striping_factor?",
		"cb_write": "did you mean romio_cb_write?", "gompio_turbo": "no such key",
	} {
		_, warnings := applied(t, map[string]string{key: "1"})
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], want)
	}
	_, warnings := applied(t, map[string]string{"nc_nodes": "1", "IBM_largeblock_io": "true", "romio_cb_pfr": "enable"})
	assert.Empty(t, warnings)
}

func TestOMPIONames(t *testing.T) {
	s, _ := applied(t, map[string]string{"stripe_size": "1M", "stripe_width": "4", "collective_buffering": "false"})
	assert.Equal(t, map[string]string{"striping_unit": "1048576", "striping_factor": "4"}, s.ForDriver())
	assert.Equal(t, "disable", s.Report()["romio_cb_write"])
}

func fromFile(t *testing.T, text string) (Settings, []string) { return atOpen(t, text, nil) }

func atOpen(t *testing.T, text string, hints map[string]string) (Settings, []string) {
	path := filepath.Join(t.TempDir(), "hints")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	t.Setenv("ROMIO_HINTS", path)
	s, warnings, err := AtOpen(hints)
	require.NoError(t, err)
	return s, warnings
}

func TestFilesAsPeopleTypeThem(t *testing.T) {
	want, _ := applied(t, map[string]string{"cb_nodes": "2", "cb_config_list": "*:*"})
	for _, text := range []string{
		"cb_nodes 2\ncb_config_list *:*\n",
		"\ufeff# tuned\r\n\r\n  CB_NODES\t2  # two\r\ncb_config_list = \"*:*\"",
		"cb_nodes=2\rcb_config_list: *:*",
		"cb_nodes\u00a02\ncb_config_list *:*",
	} {
		got, warnings := fromFile(t, text)
		assert.Empty(t, warnings)
		assert.Equal(t, want, got, "%q", text)
	}
}

// testdata/parity/hints_that_disagree.c of libgompio has the rules that ROMIO can confirm.
func TestWhichHintWins(t *testing.T) {
	for _, c := range []struct {
		file      string
		hints     map[string]string
		key, want string
	}{
		{"cb_nodes 2\nCB_NODES 3", nil, "cb_nodes", "2"},
		{"cb_nodes many\ncb_nodes 3", nil, "cb_nodes", "3"},
		{"cb_nodes 2", map[string]string{"cb_nodes": "many"}, "cb_nodes", "2"},
		{"romio_cb_write enable\ncollective_buffering false", nil, "romio_cb_write", "enable"},
		{"collective_buffering false\nromio_cb_write enable", nil, "romio_cb_write", "enable"},
		{"romio_cb_write enable", map[string]string{"collective_buffering": "false"}, "romio_cb_write", "disable"},
		{"striping_unit 1M\nstripe_size 2M", nil, "striping_unit", "1048576"},
		{"striping_unit 1M", map[string]string{"stripe_size": "2M"}, "striping_unit", "2097152"},
		{"romio_lustre_start_iodevice 3", nil, "start_iodevice", "3"},
		{"romio_no_indep_rw true", map[string]string{"romio_cb_read": "disable"}, "romio_cb_read", "enable"},
	} {
		s, _ := atOpen(t, c.file, c.hints)
		assert.Equal(t, c.want, s.Report()[c.key]+s.ForDriver()[c.key], "%q %v", c.file, c.hints)
	}
}

func TestNoHintsCostNothing(t *testing.T) {
	t.Setenv("ROMIO_HINTS", "")
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, _, _ = AtOpen(nil) }))
}

func TestFileWarningsNameThePlace(t *testing.T) {
	_, warnings := fromFile(t, "# first\ncb_nodes many\n")
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], `hints:2: hint cb_nodes="many"`)

	_, warnings = fromFile(t, strings.Repeat("#", largestFile+1))
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "larger than 64 KiB")
}

// Whatever a file says, what is reported must read back as the same hints.
func FuzzHintFile(f *testing.F) {
	f.Add("cb_buffer_size 1.5M\ncb_config_list a:2,*:*\nfile_perm=640 # mine\nromio_no_indep_rw true")
	f.Fuzz(func(t *testing.T, text string) {
		first := Defaults()
		_, _ = first.apply(parse("hints", text))
		second, warnings := applied(t, first.Report())
		assert.Empty(t, warnings)
		assert.Equal(t, first.Aggregation(), second.Aggregation())
	})
}

func TestManualListsEveryHint(t *testing.T) {
	manual, err := os.ReadFile("../../docs/hints.md")
	require.NoError(t, err)
	for _, definition := range Definitions() {
		assert.Contains(t, string(manual), "`"+definition.Key+"`")
	}
}
