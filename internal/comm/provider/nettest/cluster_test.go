//go:build integration && ofi

package nettest

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	root   = "../../../.."
	peer   = "scripts/peer"
	netbed = "scripts/netbed"
)

// threeNodes starts two ranks on each of three network namespaces.
var threeNodes = []string{netbed, "up", "3", netbed, "mpiexec", "-ppn", "2", "-n", "6"}

// twoNodesOnLoopback has the launcher claim that one machine is two.
var twoNodesOnLoopback = []string{peer, "env", "mpich", "mpiexec", "-launcher", "fork", "-localhost", "127.0.0.1",
	"-hosts", "127.0.0.1:2,127.0.0.2:2", "-n", "4"}

func try(t *testing.T, env []string, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	process := exec.CommandContext(ctx, command[0], command[1:]...)
	process.Dir, process.Env, process.WaitDelay = root, append(os.Environ(), env...), time.Second
	output, err := process.CombinedOutput()
	return string(output), err
}

func run(t *testing.T, env []string, command ...string) string {
	output, err := try(t, env, command...)
	require.NoError(t, err, output)
	return output
}

func with(launcher []string, command ...string) []string { return slices.Concat(launcher, command) }

// build makes a program in pure Go, or with libfabric.
func build(t *testing.T, pkg string, ofi bool) string {
	program := filepath.Join(t.TempDir(), filepath.Base(pkg))
	if ofi {
		run(t, nil, "go", "build", "-tags", "ofi", "-o", program, pkg)
	} else {
		run(t, []string{"CGO_ENABLED=0"}, "go", "build", "-o", program, pkg)
	}
	return program
}

func digest(t *testing.T, path string) [sha256.Size]byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NotEmpty(t, data)
	return sha256.Sum256(data)
}

func TestCheckpointIsTheSameEverywhere(t *testing.T) {
	pure, withOFI := build(t, "./examples/checkpoint", false), build(t, "./examples/checkpoint", true)
	reference := filepath.Join(t.TempDir(), "one-process")
	run(t, nil, pure, reference)
	mpiexec := []string{peer, "run", "mpich", "4"}
	for _, way := range []struct {
		name, explained string
		env, command    []string
	}{
		{"mpiexec", "provider=shm", nil, with(mpiexec, pure)},
		{"two nodes on one machine", "address=127.0.0.1:", nil, with(twoNodesOnLoopback, pure)},
		{"libfabric tcp", "provider=tcp", ofiOverTCP.env(), with(mpiexec, withOFI)},
		{"libfabric shm", "provider=shm domain=", ofiOverShm.env(), with(mpiexec, withOFI)},
		{"three nodes", "address=192.0.2.3:", nil, with(threeNodes, pure)},
		{"three nodes compressed", "compress=true", []string{"GOMPIO_TCP_COMPRESS=1", "GOMPIO_TCP_INTERFACE=eth0"}, with(threeNodes, pure)},
		{"three nodes libfabric", "domain=eth0", ofiOverTCP.env(), with(threeNodes, withOFI)},
	} {
		t.Run(way.name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "checkpoint")
			assert.Contains(t, run(t, append(way.env, "GOMPIO_VERBOSE=1"), with(way.command, file)...), way.explained)
			assert.Equal(t, digest(t, reference), digest(t, file))
		})
	}

	t.Run("Open MPI's mpirun is refused", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "checkpoint")
		output, err := try(t, nil, peer, "run", "openmpi", "2", pure, file)
		assert.Error(t, err)
		assert.Contains(t, output, "-tags mpi")
		assert.NoFileExists(t, file)
	})
}

func TestSuiteAcrossNodes(t *testing.T) {
	for _, f := range []fabric{fabrics[0], ofiOverTCP} {
		output := run(t, f.env("NETTEST_ROLE=suite"), with(threeNodes, self(t))...)
		assert.Contains(t, output, "provider "+f.provider+" on nodes [0 0 1 1 2 2]")
	}
}

// Each fabric runs the core scenarios, and the mix of shared memory and TCP runs them all.
func TestConformance(t *testing.T) {
	for _, f := range []fabric{ofiOverTCP, ofiOverShm} {
		output := run(t, f.env("NETTEST_ROLE=conform", "NETTEST_DIR="+t.TempDir(), "NETTEST_PATTERNS=core"), peer, "run", "mpich", "4", self(t))
		assert.Regexp(t, `[1-9]\d+ scenarios passed`, output)
	}
	output := run(t, fabrics[0].env("NETTEST_ROLE=conform", "NETTEST_DIR="+t.TempDir()),
		netbed, "up", "2", netbed, "mpiexec", "-ppn", "2", "-n", "4", self(t))
	assert.Regexp(t, `[1-9]\d\d+ scenarios passed`, output)
}

// The cut parts node1 from node2, and leaves both their way to the launcher.
func TestCutLinkIsNamed(t *testing.T) {
	const cut = `NETTEST_CUT=for port in node1 node2; do
		nsenter --net=/proc/1/ns/net ip link set $port type bridge_slave isolated on; done`
	for _, trial := range []struct {
		fabric
		role string
	}{{fabrics[0], "cut"}, {fabrics[0], "cut while idle"}, {ofiOverTCP, "cut"}} {
		t.Run(trial.name+" "+trial.role, func(t *testing.T) {
			output := run(t, trial.env("NETTEST_ROLE="+trial.role, cut, "GOMPIO_TCP_TIMEOUT=3s"), with(threeNodes, self(t))...)
			assertBlamed(t, output, 6, []string{"0", "1", "2", "3"}, 2*3*time.Second)
			assert.Contains(t, output, "unreachable from rank")
		})
	}
}

func TestBenchFabricFindsASlowedCable(t *testing.T) {
	const script = `tc qdisc add dev node2 root tbf rate 20mbit burst 16k latency 1s &&
		ip netns exec node2 tc qdisc add dev eth0 root tbf rate 20mbit burst 16k latency 1s &&
		scripts/netbed mpiexec -ppn 1 -n 4 "$0" bench fabric --all-pairs --max-size 32KiB --json`
	output := run(t, nil, netbed, "up", "4", "sh", "-c", script, build(t, "./cmd/gompio", false))
	type pair struct {
		Hosts [2]string
		Slow  string
	}
	var report struct{ Pairs []pair }
	require.NoError(t, json.NewDecoder(strings.NewReader(output)).Decode(&report), output)
	require.Len(t, report.Pairs, 6)
	slowed := slices.DeleteFunc(report.Pairs, func(p pair) bool { return !slices.Contains(p.Hosts[:], "node2") })
	require.Len(t, slowed, 3)
	for _, pair := range slowed {
		assert.NotEmpty(t, pair.Slow, "%+v", pair)
	}
}
