// Package access holds the vocabulary that mpiio, fcoll and fbtl share: what to move, how it
// went, and what it cost.
package access

import "github.com/gompio/gompio/internal/datatype/layout"

// A Transfer pairs Length data bytes of a buffer with as many of a view.
type Transfer struct {
	Write bool
	// Memory's offsets index Buffer.
	Buffer    []byte
	Memory    layout.Stream
	MemoryPos int64
	File      layout.Stream
	FilePos   int64
	Length    int64
	// Locked says that the caller already holds the transfer's whole range.
	Locked bool
}

// Dense returns the transfer between all of buffer and the file from offset on.
func Dense(write bool, buffer []byte, offset int64) Transfer {
	return Transfer{Write: write, Buffer: buffer, Memory: layout.Dense(0), File: layout.Dense(offset), Length: int64(len(buffer))}
}

// Contiguous returns the n buffer bytes that lie done bytes into the transfer, if they are one run.
func (t *Transfer) Contiguous(done, n int64) ([]byte, bool) {
	if !t.Memory.Contiguous(t.MemoryPos+done, n) {
		return nil, false
	}
	start := t.Memory.Offset(t.MemoryPos + done)
	return t.Buffer[start : start+n], true
}

// CopyWindow moves n bytes, from done bytes into the transfer, between the buffer and a window
// that mirrors the file from offset start. The transfer's direction says which way.
func (t *Transfer) CopyWindow(window []byte, start, done, n int64) {
	if n == 0 {
		return
	}
	mirrored := Rebase(t.File, start)
	if t.Write {
		layout.Copy(window, mirrored, t.FilePos+done, t.Buffer, t.Memory, t.MemoryPos+done, n)
	} else {
		layout.Copy(t.Buffer, t.Memory, t.MemoryPos+done, window, mirrored, t.FilePos+done, n)
	}
}

// Before returns how many of the transfer's bytes come before the first that lies at or past offset.
func (t *Transfer) Before(offset int64) int64 {
	if t.Length == 0 {
		return 0
	}
	return t.File.FirstBeyond(offset, t.FilePos, t.Length)
}

// Rebase returns s with its offsets counted from start.
func Rebase(s layout.Stream, start int64) layout.Stream {
	s.Origin -= start
	return s
}

// A Failure is an I/O error and the file offset at which it struck.
type Failure struct {
	Offset int64
	Err    error
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// Choice is a hint that forces a method on or off.
type Choice int64

// The values of a Choice.
const (
	Automatic Choice = iota
	Enable
	Disable
)

func (c Choice) String() string { return [...]string{"automatic", "enable", "disable"}[c] }

// Sieving tunes independent I/O in one direction.
type Sieving struct {
	Choice Choice
	// Buffer is the size of the staging buffer. Zero lets the engine choose.
	Buffer int64
}

// Aggregation tunes collective I/O. Zero values let the engine choose.
type Aggregation struct {
	Window      int64
	Alignment   int64
	Aggregators int
	// PerNode caps each node's aggregators. Its last entry stands for all further nodes.
	PerNode []int64
	// PerStripe is how many aggregators may share one storage target.
	PerStripe int
	// Private turns shared windows off, so that all data travels in messages.
	Private bool
}
