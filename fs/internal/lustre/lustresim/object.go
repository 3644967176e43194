package lustresim

import (
	"iter"
	"math"
	"os"
	"slices"
)

var pageSize = int64(os.Getpagesize())

// An object holds one stripe in every StripeCount of a component, sparsely.
type object struct {
	ost     int
	pages   map[int64]*page
	locks   []extentLock
	writers map[*client]bool
}

type page struct {
	fileOffset int64
	data       []byte
}

type extentLock struct {
	owner      *client
	start, end int64
	write      bool
}

func newObject(ost int) *object {
	return &object{ost: ost, pages: map[int64]*page{}, writers: map[*client]bool{}}
}

// lock gives a client an extent as Lustre's lock manager does: it revokes the conflicting
// locks, and widens the new one until it meets another. It returns how many it revoked.
func (o *object) lock(want extentLock) (revoked int) {
	for _, held := range o.locks {
		if held.owner == want.owner && held.start <= want.start && want.end <= held.end && (held.write || !want.write) {
			return 0
		}
	}
	granted := extentLock{owner: want.owner, end: math.MaxInt64, write: want.write}
	o.locks = slices.DeleteFunc(o.locks, func(held extentLock) bool {
		switch {
		case held.owner == want.owner || !held.write && !want.write:
		case held.end <= want.start:
			granted.start = max(granted.start, held.end)
		case held.start >= want.end:
			granted.end = min(granted.end, held.start)
		default:
			revoked++
			return true
		}
		return false
	})
	o.locks = append(o.locks, granted)
	return revoked
}

// A piece is the part of a request that lies in one page of one object.
type piece struct {
	object       *object
	index, start int64 // the page's number in the object, and the offset in the page
	fileOffset   int64 // of the page
	bytes        []byte
}

// pieces maps a request to objects. It leaves out the components that have none, unless the
// request is a write.
func (c *Cluster) pieces(file *inode, p []byte, offset int64, write bool) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		for len(p) > 0 {
			start := offset % pageSize
			n := min(int64(len(p)), pageSize-start)
			part := file.layout[slices.IndexFunc(file.layout, func(part *component) bool { return offset < part.End })]
			if part.objects == nil && write {
				c.instantiate(part, anyOST)
			}
			if part.objects != nil {
				stripe, count := offset/part.StripeSize, int64(part.StripeCount)
				inObject := stripe/count*part.StripeSize + offset%part.StripeSize
				if !yield(piece{part.objects[stripe%count], inObject / pageSize, start, offset - start, p[:n]}) {
					return
				}
			}
			p, offset = p[n:], offset+n
		}
	}
}

// transfer moves bytes to or from the objects, under extent locks if locking is set.
func (c *Cluster) transfer(owner *client, file *inode, p []byte, offset int64, write, locking bool) {
	if write {
		file.size = max(file.size, offset+int64(len(p)))
	} else {
		clear(p)
	}
	for piece := range c.pieces(file, p, offset, write) {
		o := piece.object
		if locking {
			c.stats.Conflicts += o.lock(extentLock{owner, piece.index * pageSize, (piece.index + 1) * pageSize, write})
		}
		stored := o.pages[piece.index]
		if !write {
			if stored != nil {
				copy(piece.bytes, stored.data[piece.start:])
			}
			continue
		}
		if stored == nil {
			stored = &page{piece.fileOffset, make([]byte, pageSize)}
			o.pages[piece.index] = stored
		}
		copy(stored.data[piece.start:], piece.bytes)
		o.writers[owner] = true
		c.stats.MostWriters = max(c.stats.MostWriters, len(o.writers))
	}
}

func (file *inode) objects() iter.Seq[*object] {
	return func(yield func(*object) bool) {
		for _, part := range file.layout {
			for _, o := range part.objects {
				if !yield(o) {
					return
				}
			}
		}
	}
}

func (file *inode) truncate(size int64) {
	file.size = size
	for o := range file.objects() {
		for index, stored := range o.pages {
			if stored.fileOffset >= size {
				delete(o.pages, index)
			} else {
				clear(stored.data[min(size-stored.fileOffset, pageSize):])
			}
		}
	}
}
