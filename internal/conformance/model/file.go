package model

import (
	"encoding/hex"
	"errors"

	"github.com/gompio/gompio/internal/conformance/trace"
)

// A file holds only the bytes that were written, so it may be huge and sparse.
type file struct {
	exists  bool
	size    int64
	written offsetSet
	chunks  map[int64]*[chunkBytes]cell
	// opaque says that the "internal" representation, whose bytes are a library's own, wrote it.
	opaque bool
}

// A cell is one byte, with the value that it had before the last write through MPI.
type cell struct{ value, before byte }

func newFile() file {
	return file{exists: true, written: offsetSet{}, chunks: map[int64]*[chunkBytes]cell{}}
}

// at gives one byte. The standard leaves a byte that was never written undefined.
func (f *file) at(offset int64) (cell, Level) {
	if f.written.has(offset) {
		return f.chunks[offset/chunkBytes][offset%chunkBytes], Required
	}
	return cell{}, Conventional
}

func (f *file) put(offset int64, value cell) {
	chunk := f.chunks[offset/chunkBytes]
	if chunk == nil {
		chunk = new([chunkBytes]cell)
		f.chunks[offset/chunkBytes] = chunk
	}
	chunk[offset%chunkBytes], f.size = value, max(f.size, offset+1)
	f.written.add(offset)
}

func (f *file) resize(size int64) {
	if size < f.size {
		f.written.cut(size)
	}
	f.size = size
}

// level is how firmly the file's size and bytes are fixed, seen from outside any view.
func (f *file) level() Level {
	if f.opaque {
		return Unspecified
	}
	return Required
}

func (f *file) excerpt(from, n int64) Value {
	data, levels := make([]byte, n), make([]Level, n)
	for i := range n {
		cell, level := f.at(from + i)
		data[i], levels[i] = cell.value, max(level, f.level())
	}
	return Value{Text: hex.EncodeToString(data), Levels: levels, Rule: stores}
}

func (f *file) inspect() Expectation {
	e := success()
	if !f.exists {
		e["size"] = Value{Text: trace.Absent, Rule: existence}
		return e
	}
	e["data"] = f.excerpt(0, min(f.size, trace.Window))
	if f.size > trace.Window {
		e["tail"] = f.excerpt(f.size-trace.Tail, trace.Tail)
	}
	return e.with("size", f.size, f.level(), fileSize)
}

func (w *state) openHandles() (n int) {
	for _, handles := range w.handles {
		if handles != nil {
			n++
		}
	}
	return n
}

// unopened runs the statements that reach the file by its name.
func (c evaluation) unopened() (Expectation, error) {
	if c.openHandles() > 0 {
		return nil, errors.New("close the file first")
	}
	switch verb := c.op.Verb; {
	case verb == "inspect":
		return c.file.inspect(), c.spend(min(c.file.size, trace.Window))
	case verb == "delete" && !c.file.exists:
		return outcome("ERR_NO_SUCH_FILE", missingFile), nil
	case verb == "truncate":
		if !c.file.exists {
			c.file = newFile()
		}
		c.file.resize(c.op.Number)
	case c.op.Data == nil:
		c.file = file{}
	default:
		c.file = newFile()
		for i, value := range c.op.Data.Bytes {
			c.file.put(int64(i), cell{value, value})
		}
	}
	c.order = ordering{settled: c.file.size}
	return success(), nil
}
