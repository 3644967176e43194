package mpiio

import (
	"errors"
	"io/fs"
	"strconv"
	"syscall"

	"github.com/gompio/gompio/datatype"
)

// A Class is one of MPI's error classes. Test for one with [errors.Is].
// The numbers are gompio's own, since every MPI has different ones.
type Class int

// The error classes. [Class.String] gives the MPI name of each.
const (
	Success Class = iota
	ErrAccess
	ErrAmode
	ErrArg
	ErrBadFile
	ErrBuffer
	ErrConversion
	ErrCount
	ErrDupDatarep
	ErrFile
	ErrFileExists
	ErrFileInUse
	ErrInfo
	ErrInfoValue
	ErrIO
	ErrNoMem
	ErrNoSpace
	ErrNoSuchFile
	ErrNotSame
	ErrOther
	ErrProcAborted
	ErrQuota
	ErrReadOnly
	ErrRequest
	ErrType
	ErrUnsupportedDatarep
	ErrUnsupportedOperation
	ErrIntern
)

var classNames = [...]string{
	"SUCCESS", "ERR_ACCESS", "ERR_AMODE", "ERR_ARG", "ERR_BAD_FILE", "ERR_BUFFER", "ERR_CONVERSION",
	"ERR_COUNT", "ERR_DUP_DATAREP", "ERR_FILE", "ERR_FILE_EXISTS", "ERR_FILE_IN_USE", "ERR_INFO",
	"ERR_INFO_VALUE", "ERR_IO", "ERR_NO_MEM", "ERR_NO_SPACE", "ERR_NO_SUCH_FILE", "ERR_NOT_SAME",
	"ERR_OTHER", "ERR_PROC_ABORTED", "ERR_QUOTA", "ERR_READ_ONLY", "ERR_REQUEST", "ERR_TYPE",
	"ERR_UNSUPPORTED_DATAREP", "ERR_UNSUPPORTED_OPERATION", "ERR_INTERN",
}

// String returns the class's name in MPI, such as MPI_ERR_NO_SPACE.
func (c Class) String() string {
	if c < 0 || int(c) >= len(classNames) {
		return "error class " + strconv.Itoa(int(c))
	}
	return "MPI_" + classNames[c]
}

func (c Class) Error() string { return c.String() }

// classCauses gives the class of an error that comes from below. The first match counts.
var classCauses = []struct {
	cause error
	class Class
}{
	{syscall.ENOSPC, ErrNoSpace},
	{syscall.EDQUOT, ErrQuota},
	{syscall.EROFS, ErrReadOnly},
	{syscall.EISDIR, ErrBadFile},
	{syscall.ENOTDIR, ErrBadFile},
	{syscall.ENAMETOOLONG, ErrBadFile},
	{syscall.ELOOP, ErrBadFile},
	{syscall.ENOTEMPTY, ErrBadFile},
	{syscall.ETXTBSY, ErrFileInUse},
	{syscall.EBUSY, ErrFileInUse},
	{syscall.ENOMEM, ErrNoMem},
	{fs.ErrNotExist, ErrNoSuchFile},
	{fs.ErrExist, ErrFileExists},
	{fs.ErrPermission, ErrAccess},
	{errors.ErrUnsupported, ErrUnsupportedOperation},
	{datatype.ErrInvalid, ErrType},
	{datatype.ErrOverflow, ErrType},
	{datatype.ErrTooDeep, ErrType},
}

// ClassOf returns the class of err: Success for nil, and ErrIO if nothing more is known.
func ClassOf(err error) Class {
	if err == nil {
		return Success
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	if class, ok := errors.AsType[Class](err); ok {
		return class
	}
	for _, known := range classCauses {
		if errors.Is(err, known.cause) {
			return known.class
		}
	}
	return ErrIO
}
