package nfs

import (
	"log/slog"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/fs/internal/posix"
	"github.com/gompio/gompio/internal/comm/await"
	"github.com/gompio/gompio/internal/diag"
)

// coarsestClock is the longest tick of a server's time stamps.
const coarsestClock = 2 * time.Second

// A directory is a file's parent, as the server last described it.
//
// A client remembers what each name led to, or that it was missing, until it sees the
// directory's time stamp change. It looks only every minute or so unless it is made to.
type directory struct {
	name    string
	changed unix.Timespec // zero if the directory cannot be examined
}

// refresh makes this client check its memory of a file's directory against the server.
// It reports no error, since the call on the file itself gives a better one.
func refresh(file string) directory {
	parent := directory{name: posix.Parent(file)}
	parent.changed = changeTime(parent.name)
	return parent
}

// mayHaveCreated reports whether a file is so young that creating it may have left no mark on d.
// Its own stamp can be a tick later, since an exclusive creation sets the mode in a second step.
func (d directory) mayHaveCreated(descriptor *posix.File) bool {
	var stat unix.Stat_t
	return unix.Fstat(descriptor.Fd(), &stat) == nil && stat.Size == 0 && stat.Ctim.Nano() >= d.changed.Nano()
}

// announceChange makes sure that other clients can notice a change made since refresh. Two
// changes within one tick of the server's clock leave the same time stamp.
func (d directory) announceChange() {
	if d.changed == (unix.Timespec{}) {
		return
	}
	backoff := await.Backoff{Longest: coarsestClock}
	for start := time.Now(); changeTime(d.name) == d.changed; {
		if time.Since(start) > 2*coarsestClock {
			d.warn("its time stamp does not advance")
			return
		}
		time.Sleep(max(backoff.Next(), time.Millisecond))
		if err := posix.Retry(func() error { return unix.Utimes(d.name, nil) }); err != nil {
			d.warn(err.Error())
			return
		}
	}
}

func (d directory) warn(cause string) {
	diag.Warn("other NFS clients may not notice a change to a directory", slog.String("directory", d.name), slog.String("cause", cause))
}

// changeTimeByOpening relies on every open asking the server. It needs the right to list.
func changeTimeByOpening(name string) unix.Timespec {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return unix.Timespec{}
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return unix.Timespec{}
	}
	return stat.Ctim
}
