package launch_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/comm/launch"
)

func shell(ranks int, script string) launch.Job {
	return launch.Job{Ranks: ranks, Command: []string{"sh", "-c", script}}
}

func TestRanksGetTheirPlaceAndRankZeroTheInput(t *testing.T) {
	var stdout, stderr bytes.Buffer
	job := shell(2, `echo "$PMI_RANK/$PMI_SIZE $GOMPIO_PROVIDER $EXTRA [$(cat)]"; echo oops >&2`)
	job.Env, job.Stdin, job.Stdout, job.Stderr = []string{"EXTRA=x"}, strings.NewReader("typed"), &stdout, &stderr
	status, err := launch.Run(t.Context(), job)
	require.NoError(t, err)
	assert.Zero(t, status)
	assert.ElementsMatch(t, []string{"0/2 shm x [typed]", "1/2 shm x []", ""}, strings.Split(stdout.String(), "\n"))
	assert.Equal(t, "oops\noops\n", stderr.String())
}

func TestBadJobsAreRefused(t *testing.T) {
	for want, job := range map[string]launch.Job{
		"cannot start 0 ranks":    shell(0, ""),
		"cannot start 5000 ranks": shell(5000, ""),
		"no command":              {Ranks: 1},
		"not found":               {Ranks: 2, Command: []string{"no-such-program"}},
	} {
		_, err := launch.Run(t.Context(), job)
		assert.ErrorContains(t, err, want)
	}
}

// running is a job whose ranks have each printed a first line.
type running struct {
	output *bufio.Reader
	done   chan struct{}
	status int
	err    error
}

func start(ctx context.Context, t *testing.T, job launch.Job) *running {
	readEnd, writeEnd, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { readEnd.Close() })
	require.NoError(t, readEnd.SetReadDeadline(time.Now().Add(20*time.Second)))
	r := &running{output: bufio.NewReader(readEnd), done: make(chan struct{})}
	job.Stdout, job.Stderr = writeEnd, writeEnd
	go func() {
		defer close(r.done)
		defer writeEnd.Close()
		r.status, r.err = launch.Run(ctx, job)
	}()
	for range job.Ranks {
		_, err := r.output.ReadString('\n')
		require.NoError(t, err)
	}
	return r
}

// rest returns the remaining output. It fails if any process is left that holds the pipe.
func (r *running) rest(t *testing.T) string {
	rest, err := io.ReadAll(r.output)
	require.NoError(t, err)
	<-r.done
	return string(rest)
}

func TestTheFirstFailureDecidesAndNothingIsLeft(t *testing.T) {
	job := shell(4, `trap '' TERM; sleep 60 &
		case $PMI_RANK in
		0) echo up; read nothing; exit 7;;
		1) trap 'echo closed my file; exit 9' TERM;;
		2) trap 'kill -ALRM $$' TERM;;
		esac; echo up; wait`)
	input, allUp := io.Pipe()
	job.Stdin, job.Grace = input, 100*time.Millisecond
	r := start(t.Context(), t, job)
	require.NoError(t, allUp.Close())
	rest := r.rest(t)
	assert.Contains(t, rest, "rank 0 exited with status 7")
	assert.Contains(t, rest, "rank 2 was killed by SIGALRM")
	assert.NotContains(t, rest, "rank 3", "the launcher killed that one itself")
	assert.Contains(t, rest, "closed my file")
	assert.Equal(t, 7, r.status)
	assert.NoError(t, r.err)
}

// A killed rank's socket closes before it can be waited for, so those that hear of it may end first.
func TestAKilledRankDecidesAlthoughItIsReapedLast(t *testing.T) {
	job := shell(2, `if [ $PMI_RANK = 0 ]; then echo cmd=barrier_in >&3; read reply <&3; exit 1; fi
		trap 'kill -ALRM $$' TERM; exec 3>&-; sleep 60 & wait`)
	job.Grace = time.Millisecond
	status, err := launch.Run(t.Context(), job)
	require.NoError(t, err)
	assert.Equal(t, 128+int(syscall.SIGALRM), status)
}

func TestSignalsReachEveryRank(t *testing.T) {
	r := start(t.Context(), t, shell(3, `trap 'echo checkpoint; exit 0' USR1; sleep 60 & echo up; wait`))
	require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGUSR1))
	assert.Equal(t, 3, strings.Count(r.rest(t), "checkpoint"))
	assert.Zero(t, r.status)
}

func TestCancellationEndsTheRanks(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := start(ctx, t, shell(2, `echo up; sleep 60`))
	cancel()
	assert.Contains(t, r.rest(t), "killed by SIGTERM")
	assert.ErrorIs(t, r.err, context.Canceled)
}
