package checkpoint

import "golang.org/x/sys/unix"

// useHugePages spares the first copy most of its page faults. It is only advice.
func useHugePages(memory []byte) {
	if len(memory) >= 4<<20 {
		_ = unix.Madvise(memory, unix.MADV_HUGEPAGE)
	}
}
