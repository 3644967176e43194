//go:build integration

package main_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/testutil/peertest"
)

var (
	hostNames = flag.String("hosts", "mpich,openmpi", "the MPI libraries to test under, as scripts/peer names them")
	archive   = flag.String("archive", "", "an unpacked release archive, to test in place of the libraries that the manual's line builds")
)

var jobLimit = 5 * time.Minute // for a hang; the longest job takes over a minute on a busy machine

const twoNodes = "MPIR_CVAR_NUM_CLIQUES=2"

// built holds the libraries, which all tests share.
var built struct {
	sync.Mutex
	folder string
}

func TestMain(m *testing.M) {
	flag.DurationVar(&jobLimit, "limit", jobLimit, "how long one job may take")
	var err error
	if built.folder, err = os.MkdirTemp("", "libgompio"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(built.folder)
	m.Run()
}

// A host is an MPI library.
type host string

func hosts() (list []host) {
	for name := range strings.SplitSeq(*hostNames, ",") {
		list = append(list, host(name))
	}
	return list
}

func eachHost(t *testing.T, test func(*testing.T, host)) {
	t.Parallel()
	for _, h := range hosts() {
		t.Run(string(h), func(t *testing.T) { test(t, h) })
	}
}

func (h host) prefix(t *testing.T) string { return peertest.Run(t, "prefix", string(h)) }

// library returns the archive's libgompio.so, or else one built as the manual says.
func (h host) library(t *testing.T) string {
	if *archive != "" {
		return filepath.Join(*archive, "lib/libgompio.so")
	}
	h = host(strings.TrimSuffix(string(h), "-python"))
	built.Lock()
	defer built.Unlock()
	library := filepath.Join(built.folder, string(h), "libgompio.so")
	if _, err := os.Stat(library); err != nil {
		peertest.Go(t, string(h), "build", "-tags", "mpi", "-buildmode=c-shared", "-o", library, "./cmd/libgompio")
	}
	return library
}

func (h host) preload(t *testing.T) string { return "LD_PRELOAD=" + h.library(t) }

// through returns the words that put gompio under the command after them.
func (h host) through(t *testing.T) []string {
	if *archive != "" {
		return []string{filepath.Join(*archive, "bin/gompio"), "exec"}
	}
	return []string{h.preload(t)}
}

// layouts returns the settings under which the host sees one node and, if it can, two.
func (h host) layouts() []string {
	if strings.Contains(string(h), "mpich") {
		return []string{"MPIR_CVAR_NUM_CLIQUES=1", twoNodes}
	}
	return []string{"MPIR_CVAR_NUM_CLIQUES=1"}
}

func (h host) compile(t *testing.T, source string, flags ...string) string {
	program := filepath.Join(t.TempDir(), "program")
	peertest.Run(t, append([]string{"cc", string(h), "-Itestdata", "-pthread", "-o", program, source, "-lm"}, flags...)...)
	return program
}

// launcher returns the command that starts a job. The words are VAR=VALUE settings, then a command.
func (h host) launcher(ranks int, words ...string) []string {
	return slices.Concat([]string{peertest.Script(), "run", string(h), strconv.Itoa(ranks)}, words)
}

func (h host) run(t *testing.T, ranks int, words ...string) string {
	t.Helper()
	output, err := peertest.Try(t, jobLimit, h.launcher(ranks, words...)...)
	require.NoError(t, err, "%v\n%s", words, output)
	return output
}

// ranksOf reads the number of ranks that a program built on case.h needs.
func ranksOf(t *testing.T, source string) int {
	text, err := os.ReadFile(source)
	require.NoError(t, err)
	match := regexp.MustCompile(`(?m)^#define RANKS (\d+)$`).FindSubmatch(text)
	require.NotNil(t, match)
	ranks, err := strconv.Atoi(string(match[1]))
	require.NoError(t, err)
	return ranks
}

func requireOK(t *testing.T, output string) {
	t.Helper()
	require.Regexp(t, `(?m)^ok$`, output)
}

// pass runs a program built on case.h through gompio, once under each setting.
func (h host) pass(t *testing.T, source string, settings ...string) {
	program := h.compile(t, source)
	for _, setting := range settings {
		t.Run(setting, func(t *testing.T) {
			output := h.run(t, ranksOf(t, source), slices.Concat([]string{setting}, h.through(t), []string{program, t.TempDir()})...)
			requireOK(t, output)
		})
	}
}
