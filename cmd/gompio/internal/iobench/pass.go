package iobench

import (
	"context"
	"errors"
	"os"
	"time"
	"unsafe"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

// A direction holds what differs between writing and reading.
type direction struct {
	mode      mpiio.Mode
	calls     [posix]func(*mpiio.File, context.Context, mpiio.Buffer) (mpiio.Status, error)
	posixFlag int
	posixCall func(*os.File, []byte, int64) (int, error)
}

var (
	writing = &direction{
		mode: mpiio.Create | mpiio.WriteOnly,
		calls: [...]func(*mpiio.File, context.Context, mpiio.Buffer) (mpiio.Status, error){
			collective: (*mpiio.File).WriteAll, independent: (*mpiio.File).Write,
			ordered: (*mpiio.File).WriteOrdered, shared: (*mpiio.File).WriteShared,
		},
		posixFlag: os.O_CREATE | os.O_WRONLY, posixCall: (*os.File).WriteAt,
	}
	reading = &direction{
		mode: mpiio.ReadOnly,
		calls: [...]func(*mpiio.File, context.Context, mpiio.Buffer) (mpiio.Status, error){
			collective: (*mpiio.File).ReadAll, independent: (*mpiio.File).Read,
			ordered: (*mpiio.File).ReadOrdered, shared: (*mpiio.File).ReadShared,
		},
		posixFlag: os.O_RDONLY, posixCall: (*os.File).ReadAt,
	}
)

// timedPass returns how long the slowest rank took from its first open to its last close.
func (j *job) timedPass(ctx context.Context, c *comm.Comm, path string, words []int64, d *direction) (time.Duration, error) {
	if err := c.Barrier(ctx); err != nil {
		return 0, err
	}
	start := time.Now()
	for range j.opens {
		var err error
		if j.access == posix {
			err = j.posixPass(path, words, d)
		} else {
			err = j.enginePass(ctx, c, path, words, d)
		}
		if err != nil {
			return 0, err
		}
	}
	slowest, err := greatest(ctx, c, int64(time.Since(start)))
	return time.Duration(slowest), err
}

func (j *job) posixPass(path string, words []int64, d *direction) error {
	file, err := os.OpenFile(path, d.posixFlag, 0o644)
	if err != nil {
		return err
	}
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), len(words)*wordBytes)
	_, err = d.posixCall(file, bytes, j.displacement)
	return errors.Join(err, file.Close())
}

// enginePass leaves the file open after an error: closing is collective, and the other
// ranks may not have failed.
func (j *job) enginePass(ctx context.Context, c *comm.Comm, path string, words []int64, d *direction) error {
	file, err := mpiio.Open(ctx, c, path, d.mode)
	if err != nil {
		return err
	}
	view := mpiio.View{Displacement: j.displacement, Etype: datatype.Int64, Filetype: j.filetype, Datarep: j.datarep}
	if err := file.SetView(ctx, view); err != nil {
		return err
	}
	transfer := d.calls[j.access]
	for call := range j.calls {
		if _, err := transfer(file, ctx, mpiio.Typed(words[call*j.count:], j.count, j.memtype)); err != nil {
			return err
		}
	}
	return file.Close(ctx)
}

func greatest(ctx context.Context, c *comm.Comm, value int64) (int64, error) {
	values := []int64{value}
	err := c.Allreduce(ctx, values, comm.Max)
	return values[0], err
}
