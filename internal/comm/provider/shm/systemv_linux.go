package shm

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/internal/comm/backend"
)

const (
	// inSystemV stands in a handle where a memfd's descriptor would.
	inSystemV = -1
	// noReserve is SHM_NORESERVE: like a memfd's, pages are accounted for when they are touched.
	noReserve = 0o10000
)

// CreateWithoutFile makes a System V segment, to which the limits on a file's size and on descriptors
// do not apply. A machine has only a few thousand of them, so Create prefers a memfd.
func (Segments) CreateWithoutFile(size int) (backend.Memory, backend.Handle, error) {
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, size, unix.IPC_CREAT|noReserve|0o600)
	if err != nil {
		return nil, backend.Handle{}, os.NewSyscallError("shmget", err)
	}
	memory, err := attach(id)
	// Once removed it goes with its last user, and until then Linux lets others attach it.
	if _, removeErr := unix.SysvShmCtl(id, unix.IPC_RMID, nil); err == nil && removeErr != nil {
		return nil, backend.Handle{}, errors.Join(os.NewSyscallError("shmctl", removeErr), memory.Close())
	}
	return memory, backend.Handle{int64(os.Getpid()), inSystemV, int64(id)}, err
}

func openSystemV(process, id, size int) (backend.Memory, error) {
	var status unix.SysvShmDesc
	if _, err := unix.SysvShmCtl(id, unix.IPC_STAT, &status); err != nil {
		return nil, os.NewSyscallError("shmctl", err)
	}
	if int(status.Cpid) != process || int(status.Segsz) != size {
		return nil, fmt.Errorf("segment %d is not the expected region of %d bytes", id, size)
	}
	return attach(id)
}

type attachment []byte

func attach(id int) (backend.Memory, error) {
	bytes, err := unix.SysvShmAttach(id, 0, 0)
	if err != nil {
		return nil, os.NewSyscallError("shmat", err)
	}
	return attachment(bytes), nil
}

func (a attachment) Bytes() []byte { return a }
func (a attachment) Close() error  { return os.NewSyscallError("shmdt", unix.SysvShmDetach(a)) }
