package comm_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/comm/transporttest"
	"github.com/gompio/gompio/internal/comm/launch"
)

// roleVariable turns the test binary into a rank that plays the named role.
const roleVariable = "COMM_TEST_ROLE"

var roles = map[string]func(context.Context, *comm.Comm) error{
	"suite": func(ctx context.Context, c *comm.Comm) error {
		err := transporttest.Check(ctx, c)
		if err == nil {
			fmt.Printf("rank %d of %d passed over %s\n", c.Rank(), c.Size(), c.Provider())
		}
		return err
	},
	"killed in a barrier": killedDuring(func(ctx context.Context, c *comm.Comm) error { return c.Barrier(ctx) }),
	"killed in a transfer": killedDuring(func(ctx context.Context, c *comm.Comm) error {
		return errors.Join(c.Broadcast(ctx, 1, make([]byte, 4<<20)), c.Broadcast(ctx, 0, make([]byte, 4<<20)))
	}),
	"slow to exit": func(ctx context.Context, c *comm.Comm) error {
		if c.Rank() == 1 {
			return errSlowToExit
		}
		return c.Barrier(ctx)
	},
	"no spare descriptor": noSpareDescriptor,
	"again":               func(ctx context.Context, _ *comm.Comm) error { return comm.Run(ctx, 1, nil) },
	"idle":                idle,
	"slow to report":      func(ctx context.Context, c *comm.Comm) error { return c.Barrier(ctx) },
	"speed":               speed,
}

var errSlowToExit = errors.New("diverged")

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	if role == "absent" && os.Getenv("PMI_RANK") == "1" {
		return
	}
	if limit, err := strconv.ParseUint(os.Getenv("COMM_TEST_FILE_SIZE"), 10, 64); err == nil {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			panic(err)
		}
	}
	if err := comm.Run(context.Background(), 1, roles[role]); err != nil {
		if role == "slow to report" {
			time.Sleep(100 * time.Millisecond)
		}
		if errors.Is(err, errSlowToExit) {
			time.Sleep(time.Second)
			os.Exit(7)
		}
		fmt.Println(err)
		os.Exit(1)
	}
}

func killedDuring(call func(context.Context, *comm.Comm) error) func(context.Context, *comm.Comm) error {
	return func(ctx context.Context, c *comm.Comm) error {
		err := c.Barrier(ctx)
		if c.Rank() == 1 {
			time.AfterFunc(20*time.Millisecond, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) })
		}
		start := time.Now()
		for err == nil {
			start, err = time.Now(), call(ctx, c)
		}
		named, _ := errors.AsType[*comm.RankError](err)
		return fmt.Errorf("in time: %t, %w", time.Since(start) < 2*time.Second, named)
	}
}

// noSpareDescriptor takes them from a rank that opens segments, and then from the one that creates them.
func noSpareDescriptor(ctx context.Context, c *comm.Comm) error {
	for _, rank := range []int{1, 0} {
		if c.Rank() == rank {
			if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 3, Max: 3}); err != nil {
				return err
			}
		}
		if err := transporttest.Check(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func idle(ctx context.Context, c *comm.Comm) error {
	const pause = 400 * time.Millisecond
	before := processorTime()
	var err error
	if c.Rank() == 0 {
		time.Sleep(pause)
		err = c.Send(ctx, 1, 0, nil)
		time.Sleep(pause)
	} else {
		_, err = c.Recv(ctx, 0, 0, nil)
	}
	err = errors.Join(err, c.Barrier(ctx))
	if used := processorTime() - before; used > pause/4 {
		return fmt.Errorf("used %v of a core while idle", used)
	}
	return err
}

func launchRole(t testing.TB, ranks int, role string, env ...string) (status int, output string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out bytes.Buffer
	status, err := launch.Run(ctx, launch.Job{
		Ranks: ranks, Command: os.Args[:1], Stdout: &out, Stderr: &out,
		Env: append(env, roleVariable+"="+role, "GORACE=atexit_sleep_ms=0"),
	})
	require.NoError(t, err, out.String())
	return status, out.String()
}

func TestProcessesPassTheSuite(t *testing.T) {
	for _, ranks := range []int{1, 2, 5} {
		status, output := launchRole(t, ranks, "suite", "GOMPIO_VERBOSE=1", fmt.Sprint("GOMAXPROCS=", 1+ranks%2))
		assert.Zero(t, status, output)
		assert.Equal(t, ranks, strings.Count(output, "passed over shm"), output)
		assert.Equal(t, 1, strings.Count(output, "chose a provider provider=shm why="), output)
	}
}

func TestSharedMemoryHeedsNoLimitOnFiles(t *testing.T) {
	for role, env := range map[string][]string{"suite": {"COMM_TEST_FILE_SIZE=0"}, "no spare descriptor": nil} {
		status, output := launchRole(t, 2, role, env...)
		assert.Zero(t, status, output)
		assert.NotContains(t, output, "WARN")
	}
}

func TestTheStatusIsThatOfTheRankThatFailedFirstNotOfTheFirstToExit(t *testing.T) {
	status, output := launchRole(t, 3, "slow to exit")
	assert.Equal(t, 7, status, output)
}

func TestSurvivorsNameAKilledRank(t *testing.T) {
	for _, role := range []string{"killed in a barrier", "killed in a transfer"} {
		status, output := launchRole(t, 4, role)
		assert.Equal(t, 128+9, status)
		assert.Equal(t, 3, strings.Count(output, "in time: true, rank 1: died\n"), output)
		assert.Contains(t, output, "rank 1 was killed by SIGKILL")
	}
}

func TestARankThatNeverJoinsIsNamed(t *testing.T) {
	status, output := launchRole(t, 3, "absent")
	assert.Equal(t, 1, status)
	assert.Equal(t, 2, strings.Count(output, "rank 1: ended before the job had started"), output)
}

func TestAProcessJoinsOnce(t *testing.T) {
	_, output := launchRole(t, 1, "again")
	assert.Contains(t, output, "only once")
}

func TestIdleRanksSleep(t *testing.T) {
	status, output := launchRole(t, 2, "idle")
	assert.Zero(t, status, output)
}

// speed prints the nanoseconds that a round takes: an Allreduce, or a message each way.
func speed(ctx context.Context, c *comm.Comm) error {
	var size, rounds int
	if _, err := fmt.Sscan(os.Getenv("COMM_TEST_SPEED"), &size, &rounds); err != nil {
		return err
	}
	out, in, words := bytes.Repeat([]byte{1}, size), bytes.Repeat([]byte{2}, size), make([]int64, 20)
	err := c.Barrier(ctx)
	start := time.Now()
	for i := 0; i < 2*rounds && err == nil; i++ {
		switch {
		case size == 0:
			words[0], words[10], words[19] = int64(i), int64(i), int64(i) // Every cache line changes.
			err, i = c.Allreduce(ctx, words, comm.Max), i+1
		case i%2 == c.Rank():
			err = c.Send(ctx, 1-c.Rank(), 0, out)
		default:
			_, err = c.Recv(ctx, 1-c.Rank(), 0, in)
		}
	}
	if c.Rank() == 0 {
		fmt.Print(time.Since(start).Nanoseconds())
	}
	return err
}

func BenchmarkProcesses(b *testing.B) {
	measure := func(name string, ranks, size, callsPerRound int) {
		b.Run(name, func(b *testing.B) {
			_, output := launchRole(b, ranks, "speed", fmt.Sprint("COMM_TEST_SPEED=", size, b.N))
			elapsed, err := strconv.ParseFloat(output, 64)
			require.NoError(b, err)
			b.ReportMetric(elapsed/float64(callsPerRound*b.N), "ns/op")
		})
	}
	measure("allreduce/2", 2, 0, 1)
	measure("allreduce/4", 4, 0, 1)
	for _, size := range []int{8, 1 << 10, 8 << 10, 16 << 10, 32 << 10, 64 << 10, 1 << 20} {
		measure(fmt.Sprint("latency/", size), 2, size, 2)
	}
}
