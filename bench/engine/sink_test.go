package engine

import (
	"errors"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/mpiio"
)

const remoteWindow = 4 << 20

// A sink is a remote file system that takes its time over each write, counts it, and keeps nothing.
type sink struct {
	latency   time.Duration
	bandwidth float64 // bytes a second for each client; 0 for no limit

	requests, bytes, misaligned atomic.Int64
}

func (s *sink) Name() string                                         { return "sink" }
func (s *sink) Open(string, driver.OpenOptions) (driver.File, error) { return s, nil }
func (s *sink) Remove(string) error                                  { return errors.ErrUnsupported }
func (s *sink) Rename(_, _ string) error                             { return errors.ErrUnsupported }
func (s *sink) ReadAt([]byte, int64) (int, error)                    { return 0, io.EOF }
func (s *sink) Size() (int64, error)                                 { return 0, nil }
func (s *sink) Truncate(int64) error                                 { return nil }
func (s *sink) Allocate(int64) error                                 { return nil }
func (s *sink) Sync() error                                          { return nil }
func (s *sink) Close() error                                         { return nil }

func (s *sink) Traits() driver.Traits {
	return driver.Traits{Remote: true, Latency: 500 * time.Microsecond, Bandwidth: 1 << 30, Alignment: 1 << 20}
}

func (s *sink) WriteAt(p []byte, offset int64) (int, error) {
	s.requests.Add(1)
	s.bytes.Add(int64(len(p)))
	if (offset|int64(len(p)))%(1<<20) != 0 {
		s.misaligned.Add(1)
	}
	if s.bandwidth > 0 {
		// A real request blocks its thread in the kernel, and so does select.
		end := time.Now().Add(s.latency + time.Duration(float64(len(p))/s.bandwidth*float64(time.Second)))
		for left := time.Until(end); left > 0; left = time.Until(end) {
			timeout := unix.NsecToTimeval(int64(left))
			_, _ = unix.Select(0, nil, nil, nil, &timeout)
		}
	}
	return len(p), nil
}

// cyclic deals pieces of the file to the ranks in turn.
func cyclic(c *comm.Comm, piece int64) mpiio.View {
	run := datatype.Must(datatype.Contiguous(piece, datatype.Byte))
	return mpiio.View{
		Displacement: int64(c.Rank()) * piece, Etype: datatype.Byte,
		Filetype: datatype.Must(datatype.Resized(run, 0, piece*int64(c.Size()))),
	}
}
