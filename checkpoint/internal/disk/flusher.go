package disk

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/gompio/gompio/fs/driver"
)

// flushInterval also spares a small file any extra sync.
const flushInterval = 10 * time.Millisecond

// Local reports whether a draft that has been locked is on this host's own disk.
func (d *Draft) Local() bool { return d.at.System && !d.locked.Traits().Remote }

// FlushEarly syncs a local file again and again while others write it, so that the disk works beside
// them instead of after them. A file server's clients do so by themselves. After stop it syncs once more.
// Wait then gives the first error, which a later sync might not report again.
func (p Path) FlushEarly() (stop func(), wait func() error) {
	writing, stop := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- p.flushWhile(writing) }()
	return stop, sync.OnceValue(func() error { return <-result })
}

func (p Path) flushWhile(writing context.Context) error {
	pause := func() (goOn bool) {
		select {
		case <-writing.Done():
			return false
		case <-time.After(flushInterval):
			return true
		}
	}
	if !pause() {
		return nil
	}
	f, err := p.open(driver.OpenOptions{Write: true})
	if err != nil {
		return nil // The save needs no more than its own sync.
	}
	err = f.Sync()
	for goOn := true; goOn && err == nil; {
		goOn = pause()
		err = f.Sync()
	}
	return p.describe("sync", cmp.Or(err, f.Close()))
}
