package launch_test

import (
	"bufio"
	"context"
	"io"
	"log"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/comm/launch"
)

// scriptVariable turns the test binary into a launcher of two ranks.
const scriptVariable = "LAUNCH_TEST_SCRIPT"

func TestMain(m *testing.M) {
	script := os.Getenv(scriptVariable)
	if script == "" {
		os.Exit(m.Run())
	}
	job := shell(2, script)
	job.Stdout = os.Stdout
	log.Fatal(launch.Run(context.Background(), job))
}

func TestALateRankIsNamedAndRanksEndWithTheirLauncher(t *testing.T) {
	readEnd, writeEnd, err := os.Pipe()
	require.NoError(t, err)
	defer readEnd.Close()
	require.NoError(t, readEnd.SetReadDeadline(time.Now().Add(20*time.Second)))
	launcher := exec.CommandContext(t.Context(), os.Args[0])
	launcher.Env = append(os.Environ(), "GOMPIO_STALL_WARNING=300ms",
		scriptVariable+"=[ $PMI_RANK = 1 ] || echo cmd=barrier_in >&3; exec sleep 60")
	launcher.Stdout, launcher.Stderr = writeEnd, writeEnd
	require.NoError(t, launcher.Start())
	require.NoError(t, writeEnd.Close())

	warning, err := bufio.NewReader(readEnd).ReadString('\n')
	assert.NoError(t, err)
	assert.Contains(t, warning, "absent=[1]")

	require.NoError(t, launcher.Process.Kill())
	assert.Error(t, launcher.Wait())
	_, err = io.ReadAll(readEnd)
	assert.NoError(t, err, "a rank still holds the pipe")
}
