package gorun

import (
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/conformance/trace"
)

// A fixture is the scenario's file, reached without the engine: through the operating system,
// or through the driver if one is given, since its files may exist nowhere else.
type fixture interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
}

type osFixture struct{ *os.File }

func (f osFixture) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }

func (p *interpreter) fixture(create bool) (fixture, error) {
	if p.driver != nil {
		return p.driver.Open(p.path, driver.OpenOptions{Read: true, Write: create, Create: create, Perm: 0o666, Token: rand.Uint64() | 1})
	}
	flags := os.O_RDONLY
	if create {
		flags = os.O_RDWR | os.O_CREATE
	}
	f, err := os.OpenFile(p.path, flags, 0o666)
	return osFixture{f}, err
}

func (p *interpreter) remove() error {
	remove := os.Remove
	if p.driver != nil {
		remove = p.driver.Remove
	}
	if err := remove(p.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// whole repeats a transfer that may stop short.
func whole(transfer func([]byte, int64) (int, error), data []byte, offset int64) error {
	for len(data) > 0 {
		n, err := transfer(data, offset)
		if data, offset = data[n:], offset+int64(n); len(data) > 0 && (err != nil || n == 0) {
			return errors.Join(err, io.ErrNoProgress)
		}
	}
	return nil
}

// replace sets the file's size, then writes data at its start.
func (p *interpreter) replace(size int64, data []byte) error {
	f, err := p.fixture(true)
	if err != nil {
		return err
	}
	err = errors.Join(f.Truncate(size), whole(f.WriteAt, data, 0))
	if p.ranks.Size() > 1 && !p.oneClient { // a close may return before other clients can see the bytes
		err = errors.Join(err, f.Sync())
	}
	return errors.Join(err, f.Close())
}

// dropCache makes this client forget the file's size and pages. A driver's own open has to see to that.
func (p *interpreter) dropCache() {
	if p.driver != nil || p.oneClient {
		return
	}
	if f, err := os.Open(p.path); err == nil { // the next call reports what is wrong
		dropSizeAndPages(f)
		_ = f.Close()
	}
}

func (p *interpreter) inspect(result trace.Result) error {
	p.dropCache()
	f, err := p.fixture(false)
	if errors.Is(err, fs.ErrNotExist) {
		result["size"] = trace.Absent
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return err
	}
	excerpt := func(field string, offset, n int64) error {
		data := make([]byte, n)
		err := whole(f.ReadAt, data, offset)
		result[field] = hex.EncodeToString(data)
		return err
	}
	if result["size"] = trace.Int(size); size > trace.Window {
		err = excerpt("tail", size-trace.Tail, trace.Tail)
	}
	return errors.Join(err, excerpt("data", 0, min(size, trace.Window)))
}
