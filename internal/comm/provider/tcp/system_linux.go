package tcp

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// limitRetransmission makes the kernel drop a connection whose data stays unacknowledged.
func limitRetransmission(fd int, timeout time.Duration) error {
	return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(timeout.Milliseconds()))
}

// loopbackName is equal for processes that can reach each other on loopback.
func loopbackName() (string, error) {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return "", err
	}
	namespace, err := os.Readlink("/proc/self/ns/net")
	return string(boot) + namespace, err
}
