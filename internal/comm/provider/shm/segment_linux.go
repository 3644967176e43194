package shm

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/internal/comm/backend"
)

// Create makes a memfd, which has no name that could outlive the processes. Past the limit on a
// file's size that would raise SIGXFSZ, so it then turns to CreateWithoutFile, as it does with no
// spare descriptor.
func (s Segments) Create(size int) (backend.Memory, backend.Handle, func(), error) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) == nil && uint64(size) <= limit.Cur {
		memory, handle, withdraw, err := createMemfd(size)
		if !errors.Is(err, unix.EMFILE) && !errors.Is(err, unix.ENFILE) {
			return memory, handle, withdraw, err
		}
	}
	memory, handle, err := s.CreateWithoutFile(size)
	return memory, handle, func() {}, err
}

func createMemfd(size int) (backend.Memory, backend.Handle, func(), error) {
	descriptor, err := unix.MemfdCreate("gompio", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, backend.Handle{}, nil, os.NewSyscallError("memfd_create", err)
	}
	withdraw := func() { _ = unix.Close(descriptor) } // Nothing was written through it.
	var (
		status unix.Stat_t
		memory backend.Memory
	)
	err = errors.Join(os.NewSyscallError("ftruncate", unix.Ftruncate(descriptor, int64(size))), unix.Fstat(descriptor, &status))
	if err == nil {
		memory, err = mapShared(descriptor, size)
	}
	if err != nil {
		withdraw()
		return nil, backend.Handle{}, nil, err
	}
	return memory, backend.Handle{int64(os.Getpid()), int64(descriptor), int64(status.Ino)}, withdraw, nil
}

// Open maps another process's segment. It keeps no descriptor.
func (Segments) Open(handle backend.Handle, size int) (backend.Memory, error) {
	if handle[1] == inSystemV {
		return openSystemV(int(handle[0]), int(handle[2]), size)
	}
	path := descriptorPath(handle[0], handle[1])
	descriptor, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(descriptor)
	var status unix.Stat_t
	if err := unix.Fstat(descriptor, &status); err != nil {
		return nil, os.NewSyscallError("fstat", err)
	}
	if int64(status.Ino) != handle[2] || status.Size != int64(size) {
		return nil, fmt.Errorf("%s is not the expected region of %d bytes", path, size)
	}
	return mapShared(descriptor, size)
}

type mapping []byte

func mapShared(descriptor, size int) (backend.Memory, error) {
	bytes, err := unix.Mmap(descriptor, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	return mapping(bytes), nil
}

func (m mapping) Bytes() []byte { return m }
func (m mapping) Close() error  { return os.NewSyscallError("munmap", unix.Munmap(m)) }

// readProcess fills buf from another process's memory.
func readProcess(process int, address uintptr, buf []byte) error {
	for len(buf) > 0 {
		local := [1]unix.Iovec{{Base: &buf[0]}}
		local[0].SetLen(len(buf))
		remote := [1]unix.RemoteIovec{{Base: address, Len: len(buf)}}
		n, err := unix.ProcessVMReadv(process, local[:], remote[:], 0)
		if err != nil {
			return os.NewSyscallError("process_vm_readv", err)
		}
		buf, address = buf[n:], address+uintptr(n)
	}
	return nil
}

// reach names the set of processes that can open each other's segments. The network namespace is
// part of it because containers that stand for different hosts are best treated as such.
func reach() (string, error) {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	processes, processErr := os.Readlink("/proc/self/ns/pid")
	network, networkErr := os.Readlink("/proc/self/ns/net")
	users, _ := os.Readlink("/proc/self/ns/user") // A kernel may have none.
	systemV, _ := os.Readlink("/proc/self/ns/ipc")
	return fmt.Sprint(string(boot), processes, network, users, systemV, os.Geteuid(), os.Getegid()), errors.Join(bootErr, processErr, networkErr)
}
