package lustre

import (
	"cmp"
	"io"
	"math"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/posix"
)

// bounceSize is the most that one direct request moves through a copy.
const bounceSize = 4 << 20

// pageSize is the alignment that direct I/O asks of offsets, lengths and addresses.
var pageSize = int64(os.Getpagesize())

// bounceBuffers start on a page boundary.
var bounceBuffers = sync.Pool{New: func() any {
	buffer := make([]byte, bounceSize+pageSize)
	buffer = buffer[-address(buffer)&(pageSize-1):][:bounceSize]
	return &buffer
}}

func address(p []byte) int64 { return int64(uintptr(unsafe.Pointer(unsafe.SliceData(p)))) }

func wholePages(length int) int { return length &^ int(pageSize-1) }

type file struct {
	Descriptor
	traits driver.Traits

	direct                  Descriptor // nil unless one of the two below is set
	directRead, directWrite bool
	group                   *group // nil without a group lock
}

func (f *file) Traits() driver.Traits { return f.traits }

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	switch {
	case !f.directRead || len(p) == 0:
		return f.Descriptor.ReadAt(p, offset)
	case offset < 0:
		return 0, syscall.EINVAL
	case offset > math.MaxInt64-int64(len(p))-bounceSize:
		return 0, io.EOF // far past Lustre's largest file, where whole pages would overflow
	}
	skip := offset % pageSize
	if whole := wholePages(len(p)); whole > 0 && skip == 0 && address(p)%pageSize == 0 {
		return f.direct.ReadAt(p[:whole], offset)
	}
	bounce := bounceBuffers.Get().(*[]byte)
	defer bounceBuffers.Put(bounce)
	pages := (*bounce)[:min(wholePages(int(skip+pageSize-1)+len(p)), bounceSize)]
	n, err := f.direct.ReadAt(pages, offset-skip)
	if int64(n) <= skip {
		return 0, cmp.Or(err, io.EOF)
	}
	return copy(p, pages[skip:n]), nil
}

// WriteAt sends whole pages directly and the edges through the cache, one piece a call.
func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	if !f.directWrite || len(p) == 0 || offset < 0 {
		return f.Descriptor.WriteAt(p, offset)
	}
	whole := wholePages(len(p))
	if skip := offset % pageSize; skip != 0 || whole == 0 {
		edge := p[:min(int64(len(p)), pageSize-skip)]
		if f.group != nil {
			return f.writeWithinPage(edge, offset)
		}
		return f.Descriptor.WriteAt(edge, offset)
	}
	if address(p)%pageSize == 0 {
		return f.direct.WriteAt(p[:whole], offset)
	}
	bounce := bounceBuffers.Get().(*[]byte)
	defer bounceBuffers.Put(bounce)
	return f.direct.WriteAt((*bounce)[:copy(*bounce, p[:whole])], offset)
}

func (f *file) Allocate(size int64) error {
	if f.group != nil {
		return posix.Fill(f, size) // the descriptor's own way might go through the cache
	}
	return f.Descriptor.Allocate(size)
}

func (f *file) Sync() error {
	if f.direct == nil {
		return f.Descriptor.Sync()
	}
	return cmp.Or(f.Descriptor.Sync(), f.direct.Sync())
}

// Close also releases the group lock.
func (f *file) Close() error {
	if f.direct == nil {
		return f.Descriptor.Close()
	}
	return cmp.Or(f.Descriptor.Close(), f.direct.Close())
}
