package posix

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// holder describes a lock that keeps this handle from having the one that it wants.
func (f *File) holder(lock unix.Flock_t) string {
	if err := unix.FcntlFlock(uintptr(f.Fd()), unix.F_OFD_GETLK, &lock); err != nil {
		return "unknown: " + err.Error()
	}
	if lock.Type == unix.F_UNLCK {
		return "nobody at present, but others keep taking it"
	}
	extent := fmt.Sprintf("%d bytes at %d", lock.Len, lock.Start)
	if lock.Len == 0 || lock.Len >= math.MaxInt64-lock.Start {
		extent = fmt.Sprintf("all from %d on", lock.Start)
	}
	switch pid := f.localHolder(lock); {
	case pid == os.Getpid():
		return fmt.Sprintf("this process (%d) through another handle, on %s", pid, extent)
	case pid > 0:
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)) // It may have ended.
		return fmt.Sprintf("process %d (%s), on %s", pid, strings.TrimSpace(string(command)), extent)
	case lock.Pid > 0 || lock.Pid < -1: // A remote one may come negated.
		return fmt.Sprintf("process %d of some client, on %s", max(lock.Pid, -lock.Pid), extent)
	}
	return "a process of another host or user, on " + extent
}

// localHolder finds a lock's process, or returns 0. For a descriptor's lock the kernel names none,
// but lists it with each descriptor: "lock: 1: OFDLCK ADVISORY WRITE -1 fe:00:inode start end".
func (f *File) localHolder(lock unix.Flock_t) int {
	if lock.Pid > 0 && !f.traits.Remote {
		return int(lock.Pid)
	}
	wanted := fmt.Sprintf(" %02x:%02x:%d %d ", f.stat.Major, f.stat.Minor, f.stat.Inode, lock.Start)
	mine := fmt.Sprintf("/proc/%d/fdinfo/%d", os.Getpid(), f.Fd())
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fdinfo/*") // The pattern is valid.
	for _, name := range descriptors {
		if info, err := os.ReadFile(name); err == nil && name != mine && strings.Contains(string(info), wanted) {
			pid, _ := strconv.Atoi(strings.Split(name, "/")[2])
			return pid
		}
	}
	return 0
}
