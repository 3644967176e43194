package shm

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/internal/comm/backend"
)

// Create makes a memfd, which has no name that could outlive the processes.
func (Segments) Create(size int) (backend.Memory, backend.Handle, func(), error) {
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

// Open maps another process's memfd.
func (Segments) Open(handle backend.Handle, size int) (backend.Memory, error) {
	file, err := os.OpenFile(descriptorPath(handle[0], handle[1]), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var status unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &status); err != nil {
		return nil, os.NewSyscallError("fstat", err)
	}
	if int64(status.Ino) != handle[2] || status.Size != int64(size) {
		return nil, fmt.Errorf("%s is not the expected region of %d bytes", file.Name(), size)
	}
	return mapShared(int(file.Fd()), size)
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

// reach names the set of processes that can open each other's descriptors. The network namespace is
// part of it because containers that stand for different hosts are best treated as such.
func reach() (string, error) {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	processes, processErr := os.Readlink("/proc/self/ns/pid")
	network, networkErr := os.Readlink("/proc/self/ns/net")
	users, _ := os.Readlink("/proc/self/ns/user") // A kernel may have none.
	return fmt.Sprint(string(boot), processes, network, users, os.Geteuid(), os.Getegid()), errors.Join(bootErr, processErr, networkErr)
}
