package profile

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// launcherID names the process that started all ranks, if one did. Hydra gives its jobs no name.
func launcherID() string {
	descriptor, err := strconv.Atoi(os.Getenv("PMI_FD"))
	if err != nil || os.Getenv(Variable) == "" || os.Getenv("MPI_LOCALNRANKS") != os.Getenv("PMI_SIZE") {
		return ""
	}
	peer, err := unix.GetsockoptUcred(descriptor, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || peer.Pid <= 0 {
		return ""
	}
	return fmt.Sprint("launcher ", peer.Pid)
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
