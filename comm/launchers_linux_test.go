//go:build integration && !mpi

package comm_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// underPeer starts the test binary through env, whose first arguments may be variables or a wrapper.
func underPeer(t *testing.T, peer string, ranks int, env ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute) // The first use installs the peer.
	defer cancel()
	args := append([]string{"run", peer, fmt.Sprint(ranks), roleVariable + "=suite"}, env...)
	output, err := exec.CommandContext(ctx, "../scripts/peer", append(args, os.Args[0])...).CombinedOutput()
	assert.NoError(t, ctx.Err(), "the job hung")
	return string(output), err
}

func TestMPICHsLauncherStartsAPureGoProgram(t *testing.T) {
	output, err := underPeer(t, "mpich", 3)
	assert.NoError(t, err, output)
	assert.Equal(t, 3, strings.Count(output, "of 3 passed over shm"), output)
}

// causeOfSetting holds patterns, since the log escapes quotes.
var causeOfSetting = map[string]string{
	"GOMPIO_TCP_INTERFACE=nosuch0": `"nosuch0\\?" matches no interface`,
	"GOMPIO_PROVIDER=nosuch":       "no provider of that name",
}

func TestMPICHsLauncherEndsAJobThatOneRankCannotJoinAndShowsWhy(t *testing.T) {
	// mpiexec overlooks the hang-up of a rank that it has reaped. A child that keeps the socket, and
	// wakes mpiexec after the rank's exit, forces that order.
	const reapedFirst = `(sleep 0.5; echo; sleep 0.5) &`
	for setting, cause := range causeOfSetting {
		for _, prelude := range []string{"", reapedFirst} {
			output, err := underPeer(t, "mpich", 3, roleVariable+"=slow to report", "GOMPIO_PROVIDER=tcp",
				"sh", "-c", `if [ $PMI_RANK = 1 ]; then export "$0"; `+prelude+"\n"+`fi; exec "$1"`, setting)
			assert.Error(t, err)
			assert.Regexp(t, cause, output)
		}
	}
}

func TestMPICHsLauncherLetsRunReturnIfNoRankCanJoin(t *testing.T) {
	for setting, cause := range causeOfSetting {
		output, err := underPeer(t, "mpich", 3, roleVariable+"=slow to report", "GOMPIO_PROVIDER=tcp", setting)
		assert.Error(t, err)
		assert.Len(t, regexp.MustCompile("(?m)^cannot use provider .*"+cause).FindAllString(output, -1), 3, output)
	}
}

func TestOpenMPIsLauncherIsRefusedWithAdvice(t *testing.T) {
	for _, env := range [][]string{nil, {"GOMPIO_PROVIDER=shm"}, {"GOMPIO_PROVIDER=local"}} {
		output, err := underPeer(t, "openmpi", 2, env...)
		assert.Error(t, err)
		assert.Contains(t, output, "would run as a job of its own")
		assert.NotContains(t, output, "passed")
	}
}
