package mpiio

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/access"
)

// An Error says which call failed, where and why. It matches its Class and its cause under
// [errors.Is]; a system error such as [syscall.ENOSPC] matches on every rank of a collective.
type Error struct {
	// Call is the MPI name without its prefix, such as write_all.
	Call string
	File string
	// Rank is where the failure arose, or -1 if it has no one place.
	Rank int
	// Offset is the byte of the file at which it struck, or -1.
	Offset int64
	Class  Class
	Err    error
}

func (e *Error) Error() string {
	var where []string
	if e.Rank >= 0 {
		where = append(where, fmt.Sprint("rank ", e.Rank))
	}
	if e.Offset >= 0 {
		where = append(where, fmt.Sprint("offset ", e.Offset))
	}
	text := strings.TrimSpace(e.Call + " " + e.File)
	if where != nil {
		text += ": " + strings.Join(where, ", ")
	}
	return fmt.Sprintf("%s: %v", text, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Is reports whether target is the error's Class.
func (e *Error) Is(target error) bool { return target == e.Class }

// classified gives a cause a class without changing its text.
type classified struct {
	class Class
	error
}

func (c classified) Unwrap() []error { return []error{c.class, c.error} }

// errorf is fmt.Errorf with a class.
func (c Class) errorf(format string, args ...any) error {
	return classified{c, fmt.Errorf(format, args...)}
}

// describe makes an Error of a cause that arose on rank. It leaves nil and an Error as they are.
func describe(call call, file string, rank int, cause error) error {
	if _, described := cause.(*Error); described || cause == nil { //nolint:errorlint // only our own result
		return cause
	}
	e := &Error{Call: call.String(), File: file, Rank: rank, Offset: -1, Class: ClassOf(cause), Err: cause}
	if failure, ok := errors.AsType[*access.Failure](cause); ok {
		e.Offset = failure.Offset
	}
	return e
}

// groupFailure describes the loss of the ranks' means to agree.
func groupFailure(call call, file string, rank int, cause error) error {
	if lost, ok := errors.AsType[*comm.RankError](cause); ok {
		rank = lost.Rank
		if cause == error(lost) { //nolint:errorlint // only to avoid naming the rank twice
			cause = rankCause{lost}
		}
	}
	return &Error{Call: call.String(), File: file, Rank: rank, Offset: -1, Class: ErrProcAborted, Err: cause}
}

type rankCause struct{ lost *comm.RankError }

func (r rankCause) Error() string { return r.lost.Err.Error() }
func (r rankCause) Unwrap() error { return r.lost }

// An error travels between ranks as class, offset, errno, and the call and text behind a NUL each.
const (
	reportSize = 1024
	reportText = 24
)

func (e *Error) report() []byte {
	errno, _ := errors.AsType[syscall.Errno](e.Err)
	var report []byte
	for _, word := range []int64{int64(e.Class), e.Offset, int64(errno)} {
		report = binary.LittleEndian.AppendUint64(report, uint64(word))
	}
	report = fmt.Appendf(report, "%s\x00%v", e.Call, e.Err)
	return slices.Concat(report, make([]byte, reportSize))[:reportSize]
}

func errorFromReport(report []byte, file string, rank int) *Error {
	word := func(i int) int64 { return int64(binary.LittleEndian.Uint64(report[8*i:])) }
	call, text, _ := strings.Cut(strings.TrimRight(string(report[reportText:]), "\x00"), "\x00")
	cause := reportedCause{text, syscall.Errno(word(2))}
	return &Error{Call: call, File: file, Rank: rank, Offset: word(1), Class: Class(word(0)), Err: cause}
}

// reportedCause is another rank's error.
type reportedCause struct {
	text  string
	errno syscall.Errno
}

func (r reportedCause) Error() string { return r.text }

func (r reportedCause) Unwrap() error {
	if r.errno == 0 {
		return nil
	}
	return r.errno
}
