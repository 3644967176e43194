package profile

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/internal/comm/launch"
	"github.com/gompio/gompio/internal/comm/pmi"
)

// launcherID names the launcher of all ranks, if it can. Hydra and gompio run give their jobs no name.
func launcherID() string {
	descriptor, err := strconv.Atoi(os.Getenv(pmi.DescriptorVariable))
	if err != nil || os.Getenv(Variable) == "" {
		return ""
	}
	peer, err := unix.GetsockoptUcred(descriptor, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || peer.Pid <= 0 {
		return ""
	}
	if os.Getenv(launch.LocalRanksVariable) == os.Getenv(pmi.SizeVariable) {
		return fmt.Sprint("launcher ", peer.Pid)
	}
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", peer.Pid)) // Without it the job has no name.
	return controlPort(strings.Split(string(command), "\x00"))
}

// controlPort returns the address of mpiexec, which Hydra gives to its proxy on every host.
func controlPort(arguments []string) string {
	if i := slices.Index(arguments, "--control-port"); i >= 0 && i+1 < len(arguments) {
		return arguments[i+1]
	}
	return ""
}

// processStart asks the kernel, since a program may load the drop-in long after it started.
var processStart = sync.OnceValue(func() time.Time {
	const tick, startField = 10 * time.Millisecond, 19 // counted from the end of the command's name
	stat, err := os.ReadFile("/proc/self/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	var uptime unix.Timespec
	if err != nil || len(fields) <= startField || unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) != nil {
		return loaded
	}
	ticks, err := strconv.ParseInt(string(fields[startField]), 10, 64)
	if start := time.Now().Add(time.Duration(ticks+1)*tick - time.Duration(uptime.Nano())); err == nil && start.Before(loaded) {
		return start
	}
	return loaded
})
