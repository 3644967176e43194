package mpiio

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/internal/datatype/typemap"
)

// A Device is memory that only a copy function can reach, such as a GPU's.
type Device struct {
	// Copy moves rows of width bytes, which lie packed in host and pitch bytes apart from address on.
	// It may run on any goroutine.
	Copy func(host []byte, address unsafe.Pointer, width, pitch int64, toDevice bool) error
}

// OnDevice returns the Buffer at the same addresses of d. An access goes through host buffers of
// bounded size, and copies one while it reads or writes another.
func (b Buffer) OnDevice(d *Device) Buffer {
	b.device = d
	return b
}

var errDevice = errors.New("copy of device memory")

// maxPitch is the most that the 2-D copies of GPUs take.
const maxPitch = 1<<31 - 1

// converter moves elements between the device and file bytes, through convert unless that is nil.
func (d *Device) converter(convert converter, write bool) converter {
	return func(ctx context.Context, m *memory, file []byte, first, count int64) error {
		pos := m.typemap().BytesOf(typemap.Native, first)
		if convert == nil {
			return d.copyPacked(m, pos, file, !write)
		}
		packed := make([]byte, m.typemap().BytesOf(typemap.Native, first+count)-pos)
		mirror, release, err := m.mirror(pos, int64(len(packed)))
		if err != nil {
			return err
		}
		defer release()
		if write {
			if err := d.copyPacked(m, pos, packed, false); err != nil {
				return err
			}
			mirror.stream.Unpack(mirror.bytes, packed, pos)
			return convert(ctx, mirror, file, first, count)
		}
		if err := convert(ctx, mirror, file, first, count); err != nil {
			return err
		}
		mirror.stream.Pack(packed, mirror.bytes, pos)
		return d.copyPacked(m, pos, packed, true)
	}
}

// copying stages host memory as it is, for a rank in a collective with one that has a device.
func copying(write bool) converter {
	return func(_ context.Context, m *memory, file []byte, first, _ int64) error {
		if pos := m.typemap().BytesOf(typemap.Native, first); write {
			m.stream.Pack(file, m.bytes, pos)
		} else {
			m.stream.Unpack(m.bytes, file, pos)
		}
		return nil
	}
}

// copyPacked moves the data of m from pos on. A copy is slow to start, so evenly spaced runs of one
// length go together.
func (d *Device) copyPacked(m *memory, pos int64, packed []byte, toDevice bool) (err error) {
	var start, width, pitch, rows int64
	flush := func() {
		if rows > 0 {
			err = d.Copy(packed[:rows*width], unsafe.Pointer(&m.bytes[start]), width, max(pitch, width), toDevice)
			packed = packed[rows*width:]
		}
	}
	for offset, length := range m.stream.Runs(pos, int64(len(packed))) {
		if rows == 1 && offset-start >= width && offset-start <= maxPitch {
			pitch = offset - start
		}
		if pitch > 0 && length == width && offset == start+rows*pitch {
			rows++
			continue
		}
		if flush(); err != nil {
			break
		}
		start, width, pitch, rows = offset, length, 0, 1
	}
	if err == nil {
		flush()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errDevice, err)
	}
	return nil
}

// mirror returns host memory that is laid out like length bytes of m's data from pos on. It is
// mapped, so that the holes cost nothing.
func (m *memory) mirror(pos, length int64) (mirror *memory, release func(), err error) {
	lo, hi, _ := m.stream.Span(pos, length)
	bytes, err := unix.Mmap(-1, 0, int(hi-lo), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", errDevice, err)
	}
	mirror = new(*m)
	mirror.bytes, mirror.device = bytes, nil
	mirror.stream.Origin -= lo
	mirror.base = unsafe.Add(unsafe.Pointer(&bytes[0]), mirror.stream.Origin)
	return mirror, func() { _ = unix.Munmap(bytes) }, nil // It was mapped just now.
}
