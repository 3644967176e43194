package tcp

import (
	"time"

	"golang.org/x/sys/unix"
)

// limitRetransmission makes the kernel drop a connection whose data stays unacknowledged.
func limitRetransmission(fd int, timeout time.Duration) error {
	return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_RXT_CONNDROPTIME, int(timeout.Seconds()))
}

// loopbackName is equal for processes that can reach each other on loopback.
func loopbackName() (string, error) { return unix.Sysctl("kern.bootsessionuuid") }
