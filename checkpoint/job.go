package checkpoint

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"syscall"

	"github.com/gompio/gompio/checkpoint/internal/disk"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/mpiio"
)

// A job is one collective call of this package. It makes all ranks see the same errors.
type job struct {
	call    string
	comm    *comm.Comm
	name    string
	options []mpiio.Option
	// workingFolder is where a relative name was, when a background save started.
	workingFolder string
}

func newJob(call string, c *comm.Comm, name string, options []mpiio.Option) job {
	return job{call: call, comm: c, name: name, options: options}
}

func (j job) group() *group.Group { return (*group.Group)(j.comm) }

func (j job) first() bool { return j.comm.Rank() == 0 }

// freeThreaded reports whether any goroutine may communicate, with no help from the application's.
func (j job) freeThreaded() bool { return j.group().Concurrent() && !j.group().Funneled() }

// locate gives each rank its own path, since ranks may reach one file by different ones.
func (j job) locate(ctx context.Context) (disk.Path, error) {
	path, err := disk.Locate(j.name, j.workingFolder, j.options)
	return path, j.agree(ctx, err)
}

// fail describes a failure that every rank finds by itself.
func (j job) fail(cause error) error {
	if cause == nil {
		return nil
	}
	return &mpiio.Error{Call: j.call, File: j.name, Rank: -1, Offset: -1, Class: classOf(cause), Err: cause}
}

// lost describes a failure of the communicator.
func (j job) lost(cause error) error { return j.fail(as(mpiio.ErrProcAborted, cause)) }

func classOf(err error) mpiio.Class {
	if c, ok := errors.AsType[classified](err); ok {
		return c.class
	} else if errors.Is(err, ErrMismatch) {
		return mpiio.ErrType
	}
	return mpiio.ClassOf(err)
}

type classified struct {
	class mpiio.Class
	error
}

func (c classified) Unwrap() error { return c.error }

// as gives an error a class without changing its text.
func as(class mpiio.Class, err error) error {
	if err == nil {
		return nil
	}
	return classified{class, err}
}

// broadcast returns root's message on every rank.
func (j job) broadcast(ctx context.Context, root int, message []byte) ([]byte, error) {
	length := binary.LittleEndian.AppendUint64(nil, uint64(len(message)))
	if err := j.comm.Broadcast(ctx, root, length); err != nil {
		return nil, j.lost(err)
	}
	if j.comm.Rank() != root {
		message = make([]byte, binary.LittleEndian.Uint64(length))
	}
	return message, j.lost(j.comm.Broadcast(ctx, root, message))
}

// causes are the errors that keep their identity on the way to another rank, as an errno does.
var causes = []error{ErrCorrupt, ErrMismatch, ErrNoCheckpoint, errors.ErrUnsupported, fs.ErrNotExist, context.Canceled, context.DeadlineExceeded}

// agree returns the failure of the lowest rank that has one, on every rank.
func (j job) agree(ctx context.Context, mine error) error {
	lowest := []int{j.comm.Size()}
	var report []byte
	if mine != nil {
		errno, _ := errors.AsType[syscall.Errno](mine)
		cause := slices.IndexFunc(causes, func(cause error) bool { return errors.Is(mine, cause) })
		lowest[0], report = j.comm.Rank(), append([]byte{byte(classOf(mine)), byte(errno), byte(cause + 1)}, mine.Error()...)
	}
	if err := comm.Allreduce(ctx, j.comm, lowest, comm.Min); err != nil || lowest[0] == j.comm.Size() {
		return j.lost(err)
	}
	report, err := j.broadcast(ctx, lowest[0], report)
	if err != nil {
		return err
	}
	received := reported{text: string(report[3:])}
	if report[1] != 0 {
		received.causes = append(received.causes, syscall.Errno(report[1]))
	}
	if report[2] != 0 {
		received.causes = append(received.causes, causes[report[2]-1])
	}
	if errors.Is(received, ErrCorrupt) || errors.Is(received, ErrMismatch) {
		lowest[0] = -1 // The fault is the file's, whoever found it.
	}
	return &mpiio.Error{Call: j.call, File: j.name, Rank: lowest[0], Offset: -1, Class: mpiio.Class(report[0]), Err: received}
}

// reported is an error as it arrives from another rank.
type reported struct {
	text   string
	causes []error
}

func (r reported) Error() string { return r.text }

func (r reported) Unwrap() []error { return r.causes }

// agreeOnText fails unless every rank's arguments are valid, and have rank 0's description.
func (j job) agreeOnText(ctx context.Context, invalid error, mine string) error {
	// One reduction settles the usual case, since a background save's caller waits for this.
	sum := sha256.Sum256([]byte(mine))
	digest := binary.LittleEndian.Uint64(sum[:])
	most := []uint64{digest, ^digest}
	if invalid != nil {
		most = []uint64{math.MaxUint64, math.MaxUint64}
	}
	if err := comm.Allreduce(ctx, j.comm, most, comm.Max); err != nil || most[0] == ^most[1] {
		return j.lost(err)
	}
	if err := j.agree(ctx, as(mpiio.ErrArg, invalid)); err != nil {
		return err
	}
	first, err := j.broadcast(ctx, 0, []byte(mine))
	if err != nil {
		return err
	}
	if string(first) != mine {
		invalid = fmt.Errorf("this rank's is %.1000s, but rank 0's is %.1000s", mine, first)
	}
	return j.agree(ctx, as(mpiio.ErrNotSame, invalid))
}

// onFirstRank runs work on rank 0 alone, and returns its error on every rank.
func (j job) onFirstRank(ctx context.Context, work func() error) error {
	var err error
	if j.first() {
		err = work()
	}
	return j.agree(ctx, err)
}

// fromFirstRank is onFirstRank for work with a result.
func fromFirstRank[T any](ctx context.Context, j job, work func() (T, error)) (result T, err error) {
	var encoded bytes.Buffer
	err = j.onFirstRank(ctx, func() (err error) {
		if result, err = work(); err != nil || j.comm.Size() == 1 {
			return err
		}
		return gob.NewEncoder(&encoded).Encode(result)
	})
	if err != nil {
		return result, err
	}
	message, err := j.broadcast(ctx, 0, encoded.Bytes())
	if err != nil || j.first() {
		return result, err
	}
	return result, j.fail(gob.NewDecoder(bytes.NewReader(message)).Decode(&result))
}
