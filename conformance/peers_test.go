//go:build integration

package conformance_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/conformance/crun"
	"github.com/gompio/gompio/internal/conformance/generate"
	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/suite"
	"github.com/gompio/gompio/internal/conformance/trace"
)

const peer = "../scripts/peer"

func peerOptions(t *testing.T, name string, environment ...string) crun.Config {
	return crun.Config{
		Compile: peer + " cc " + name, Launch: peer + " run " + name + " {n} " + strings.Join(environment, " "), Dir: t.TempDir(),
		Hints: func(string) map[string]string { return nil },
	}
}

// play runs cases, and gives the I/O component.
func play(t *testing.T, options crun.Config, cases []*suite.Case, each func(*suite.Case, *trace.Trace)) string {
	mpi, err := crun.New(t.Context(), options)
	require.NoError(t, err)
	runs := 0
	require.NoError(t, mpi.Run(t.Context(), cases, func(c *suite.Case, run *trace.Trace) bool {
		each(c, run)
		runs++
		return true
	}))
	require.NoError(t, mpi.Close())
	require.Equal(t, len(cases), runs)
	return mpi.Component
}

func verdicts(t *testing.T, options crun.Config, cases []*suite.Case) (component string, results map[string]suite.Result) {
	results = map[string]suite.Result{}
	return play(t, options, cases, func(c *suite.Case, run *trace.Trace) { results[c.Name] = c.Judge(run, model.Required) }), results
}

func compile(t *testing.T, arguments ...string) string {
	binary := filepath.Join(t.TempDir(), "built")
	output, err := exec.Command(peer, append([]string{"cc", "mpich", "-o", binary}, arguments...)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

func withBug(t *testing.T, bug string) crun.Config {
	return peerOptions(t, "mpich", "LD_PRELOAD="+compile(t, "-shared", "-fPIC", "testdata/planted.c"), "PLANTED_BUG="+bug)
}

func TestPeerROMIODeviatesOnlyAsListed(t *testing.T) {
	listed := deviations(t)
	component := play(t, peerOptions(t, "mpich"), builtIn(t), func(c *suite.Case, run *trace.Trace) { explain(t, listed, c, run) })
	assert.Equal(t, "ROMIO (ufs)", component)
}

func TestPeerPlantedBugsAreCaught(t *testing.T) {
	t.Parallel()
	catchers := map[string]struct{ scenario, field, got string }{
		"append_pointer_at_zero":        {"core/append_then_position", "offset", "0"},
		"append_shared_pointer_at_zero": {"core/append_pointers", "offset", "0"},
		"append_is_o_append":            {"core/append_is_not_o_append", "data", `"012y4z6789A"`},
		"offset_wraps_at_4gib":          {"core/offsets_past_4gib", "size", "4294967298"},
		"seek_end_counts_holes":         {"core/seek_end_holey_view", "offset", "3"},
		"byte_offset_has_32_bits":       {"core/byte_offset_big_block", "offset", "-2147483644"},
		"subarray_extent_ends_at_data":  {"core/subarray_extent", "extent", "760"},
	}
	var names []string
	for bug, want := range catchers {
		names = append(names, want.scenario)
		_, results := verdicts(t, withBug(t, bug), builtIn(t, want.scenario))
		if failures := results[want.scenario].Failures; assert.NotEmpty(t, failures, bug) {
			assert.Equal(t, want.field, failures[0].Field, bug)
			assert.Equal(t, want.got, failures[0].Got, bug)
		}
	}
	_, results := verdicts(t, withBug(t, "none"), builtIn(t, names...))
	for _, result := range results {
		assert.Equal(t, suite.Pass, result.Status, "with no bug planted:\n%v", result)
	}
}

// running lists the processes whose program lies under dir.
func running(t *testing.T, dir string) (programs []string) {
	links, err := filepath.Glob("/proc/[0-9]*/exe")
	require.NoError(t, err)
	for _, link := range links {
		if program, _ := os.Readlink(link); strings.HasPrefix(program, dir) {
			programs = append(programs, link)
		}
	}
	return programs
}

// aroundGetSize gives scenarios with no sync, which on a busy disk could outlast a short timeout.
func aroundGetSize(t *testing.T) (cases []*suite.Case) {
	for _, text := range []string{
		"scenario before\nranks 2\nopen rdwr create append",
		"scenario get_size\nranks 2\nopen rdwr create\nget_size",
		"scenario after\nranks 2\nopen rdwr create",
	} {
		c, err := suite.Read("f", scenario.Header+"\n"+text)
		require.NoError(t, err)
		cases = append(cases, c)
	}
	return cases
}

// assertNothingLeft allows killed ranks time to die, but less than their own alarm would take.
func assertNothingLeft(t *testing.T, dir string) {
	assert.Eventually(t, func() bool { return len(running(t, dir)) == 0 }, 20*time.Second, 50*time.Millisecond)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestPeerHangOrCrashFailsOneScenario(t *testing.T) {
	t.Parallel()
	for bug, outcome := range map[string]string{"get_size_hangs": "hang", "get_size_crashes": "crash"} {
		options := withBug(t, bug)
		options.Timeout = 3 * time.Second
		_, results := verdicts(t, options, aroundGetSize(t))
		assert.Equal(t, suite.Pass, results["before"].Status)
		assert.Equal(t, suite.Pass, results["after"].Status)
		failures := results["get_size"].Failures
		require.Len(t, failures, 1)
		assert.Equal(t, []string{"get_size", outcome}, []string{failures[0].Call, failures[0].Got})
		assertNothingLeft(t, options.Dir)
	}
}

func TestPeerDamageByAnEarlierScenarioIsMentionedButNotBlamed(t *testing.T) {
	t.Parallel()
	for _, bug := range []string{"get_size_crashes_after_append", "get_size_hangs_after_append"} {
		options := withBug(t, bug)
		options.Timeout = 3 * time.Second
		_, results := verdicts(t, options, aroundGetSize(t))
		assert.Equal(t, "PASS before", results["before"].String())
		assert.Regexp(t, `^PASS \S+ \(on a second try`, results["get_size"].String())
	}
}

// The other rank spins meanwhile, for longer than a job that spins on all ranks is given.
func TestPeerThatIsSlowIsNotCalledHung(t *testing.T) {
	t.Parallel()
	_, results := verdicts(t, withBug(t, "get_size_waits_for_a_disk"), aroundGetSize(t))
	assert.Equal(t, "PASS get_size", results["get_size"].String())
}

func TestPeerInterruptLeavesNothingBehind(t *testing.T) {
	options := withBug(t, "get_size_hangs")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	mpi, err := crun.New(ctx, options)
	require.NoError(t, err)
	err = mpi.Run(ctx, aroundGetSize(t), func(*suite.Case, *trace.Trace) bool {
		assert.NotEmpty(t, running(t, options.Dir))
		interrupt()
		return true
	})
	require.NoError(t, mpi.Close())
	assert.ErrorIs(t, err, context.Canceled)
	assertNothingLeft(t, options.Dir)
}

func TestPeerThatWouldIgnoreTheDriverIsRefused(t *testing.T) {
	options := peerOptions(t, "mpich")
	options.Hints = func(string) map[string]string { return map[string]string{"gompio_driver": "nfs"} }
	_, err := crun.New(t.Context(), options)
	assert.ErrorContains(t, err, "only gompio")
}

func TestPeerReproAgreesWithTheSuite(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"core/append_deferred_open": "rank 1: offset: got 0, want 10", "core/eof_holey_view_count": "count: got 8, want 3",
		"found/write_from_displaced_buffer": "byte 0 of the file: got 2e, want 78", "read/read_ordered/external/inside": "byte 0 of the buffer: got",
		"core/get_view_round_trip": "PASS", "core/offsets_past_4gib": "PASS", "core/hints_keep_semantics": "PASS", "outstanding/iread/poll": "PASS",
		"core/view_darray": "PASS", "core/error_classes": "PASS", "core/nonblocking_collective_pair": "PASS",
	} {
		c, source := builtIn(t, name)[0], filepath.Join(t.TempDir(), "repro.c")
		require.NoError(t, os.WriteFile(source, []byte(crun.Repro(c, nil)), 0o644))
		program := compile(t, "-std=c99", "-Wall", "-Werror", source)
		output, err := exec.Command(peer, "run", "mpich", strconv.Itoa(c.Ranks), program, t.TempDir()).CombinedOutput()
		assert.Contains(t, string(output), want, name)
		assert.Equal(t, want == "PASS", err == nil, name)
	}
}

// An unused helper, or a missing one, is a warning or an error.
func TestPeerCompilesAReproOfEveryFamily(t *testing.T) {
	t.Parallel()
	arguments, dir := []string{"cc", "mpich", "-std=c99", "-Wall", "-Werror", "-fsyntax-only"}, t.TempDir()
	seen := map[string]bool{}
	for i, c := range builtIn(t) {
		if family := fmt.Sprint(c.File, c.Line); !seen[family] {
			seen[family] = true
			arguments = append(arguments, filepath.Join(dir, fmt.Sprint(i, ".c")))
			require.NoError(t, os.WriteFile(arguments[len(arguments)-1], []byte(crun.Repro(c, nil)), 0o644))
		}
	}
	output, err := exec.Command(peer, arguments...).CombinedOutput()
	require.NoError(t, err, "%.5000s", output)
}

func TestPeerOpenMPIIsIdentifiedAndCaught(t *testing.T) {
	t.Parallel()
	cases, hanging := builtIn(t, "core/seek_end_holey_view", "core/append_pointers"), builtIn(t, "read/iread_at/*/beyond")
	component, results := verdicts(t, peerOptions(t, "openmpi"), append(hanging, cases...))
	for _, c := range hanging {
		assert.Equal(t, "a read hangs at the end of the file", results[c.Name].Cause, c.Name)
	}
	assert.Equal(t, "OMPIO", component)
	assert.Equal(t, suite.Fail, results["core/seek_end_holey_view"].Status)
	assert.Equal(t, suite.Pass, results["core/append_pointers"].Status)

	component, results = verdicts(t, peerOptions(t, "openmpi", "OMPI_MCA_io=^ompio"), cases)
	assert.Contains(t, component, "ROMIO")
	assert.Equal(t, suite.Pass, results["core/seek_end_holey_view"].Status)
}

func TestPeerRunsGeneratedScenarios(t *testing.T) {
	var cases []*suite.Case
	for index := range 40 {
		cases = append(cases, generate.New(1, index).Case)
	}
	options := peerOptions(t, "mpich")
	options.Compile += " -Wall -Werror"
	options.Timeout = 4 * time.Second
	_, results := verdicts(t, options, cases)
	passed := 0
	for _, result := range results {
		if result.Status == suite.Pass {
			passed++
		}
	}
	assert.Greater(t, passed, len(cases)/3, "ROMIO fails at the edges, but not on most scenarios")
}
