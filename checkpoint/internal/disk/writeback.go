package disk

import (
	"sync"
	"syscall"
	"time"
)

const writeBackInterval = time.Millisecond

// Local reports whether a draft that has been locked is on this host's own disk.
func (d *Draft) Local() bool { return d.at.System && !d.locked.Traits().Remote }

// WriteBack has the disk work on a local file while others write it, instead of after them. A file
// server's clients do so by themselves. It is only advice: the writers' own syncs report any error.
func (p Path) WriteBack() (stop func()) {
	fd, err := syscall.Open(p.at.Path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return func() {}
	}
	stopped := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		defer syscall.Close(fd)
		for startWriteBack(fd) == nil {
			select {
			case <-stopped:
				return
			case <-time.After(writeBackInterval):
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		running.Wait()
	})
}
