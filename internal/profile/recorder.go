package profile

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/comm/launch"
	"github.com/gompio/gompio/internal/diag"
)

// Variable names the folder for profiles.
const Variable = "GOMPIO_PROFILE"

const (
	// savesPerSecond is how often a job's ranks write their lines in all, though none more than twice.
	savesPerSecond = 200
	// patience is how long a rank waits for a folder that does not answer.
	patience = 5 * time.Second
	// mostPending is how many calls under way a rank lists.
	mostPending = 4
)

// A Recorder records one open of a file by one rank. It is safe for concurrent use.
type Recorder struct {
	log *rankLog
	// began is when the call under way did, since the origin, or 0.
	began      atomic.Int64
	file, call atomic.Pointer[string]
}

// A rankLog keeps the record of one rank.
type rankLog struct {
	store *store

	saving sync.Mutex
	failed atomic.Bool
	// warns is set on the first rank of a communicator, so that a large job does not flood its log.
	warns atomic.Bool

	mutex  sync.Mutex
	rank   Rank
	byName map[string]*File
	open   map[*Recorder]bool
	// awaitsEnd says that end will be called. Without it the record is complete whenever no file is open.
	awaitsEnd bool
	timer     *time.Timer

	lastName, lastCall string
	lastFile           *File
	lastCalls          *Calls
}

func newLog(s *store, rank int) *rankLog {
	host, _ := os.Hostname() // The record is of use without one.
	return &rankLog{store: s, byName: map[string]*File{}, open: map[*Recorder]bool{}, rank: Rank{Rank: rank, Host: host, Started: time.Now()}}
}

// A job is the ranks of one job that live in this process.
type job struct {
	store *store
	logs  map[int]*rankLog
}

type jobKey struct {
	// topology is the one that goroutine ranks share. The process's own job has none.
	topology weak.Pointer[backend.Topology]
	folder   string
	size     int
}

var (
	// processEnds says that somebody will call the function that AtProcessEnd returned.
	processEnds atomic.Bool

	registry sync.Mutex
	jobs     = map[jobKey]*job{}
)

// Of returns a recorder for an open by the rank that g belongs to, or nil if no profile is wanted.
// The open began at start, or else now.
func Of(g *group.Group, start time.Time) *Recorder {
	folder := os.Getenv(Variable)
	if folder == "" {
		return nil
	}
	world, hasBody := g.World()
	rank, size := placeInJob(world, hasBody)
	registry.Lock()
	defer registry.Unlock()
	j := jobOf(world, folder, size)
	l := j.logs[rank]
	if l == nil {
		l = newLog(j.store, rank)
		l.rank.Started = cmp.Or(start, l.rank.Started)
		j.logs[rank] = l
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.awaitsEnd && hasBody {
		g.OnReturn(func(context.Context) error { // This goes to the back, behind the files' last requests.
			g.OnReturn(func(context.Context) error { l.end(); return nil })
			return nil
		})
	}
	l.awaitsEnd = l.awaitsEnd || hasBody || processEnds.Load()
	if g.Rank() == 0 {
		l.warns.Store(true)
	}
	return &Recorder{log: l}
}

// placeInJob asks the launcher where the world may be only one of the application's communicators.
func placeInJob(world *backend.World, hasBody bool) (rank, size int) {
	if launcher, launched := launch.Detect(); launched && !hasBody {
		text := cmp.Or(os.Getenv("PMI_RANK"), os.Getenv("PMIX_RANK"), os.Getenv("OMPI_COMM_WORLD_RANK"), os.Getenv("SLURM_PROCID"))
		if rank, err := strconv.Atoi(text); err == nil && rank >= 0 && rank < launcher.Size {
			return rank, launcher.Size
		}
	}
	return world.Rank, world.Topology.Size()
}

func jobOf(world *backend.World, folder string, size int) *job {
	key, since := jobKey{folder: folder, size: size}, time.Time{}
	if world.InProcess {
		key.topology = weak.Make(world.Topology)
	} else if size > 1 {
		since = processStart()
	}
	if j := jobs[key]; j != nil {
		return j
	}
	jobs[key] = &job{newStore(folder, size, since), map[int]*rankLog{}}
	if world.InProcess {
		runtime.AddCleanup(world.Topology, func(key jobKey) {
			registry.Lock()
			defer registry.Unlock()
			delete(jobs, key)
		}, key)
	}
	return jobs[key]
}

// AtProcessEnd returns the function that completes the record of a rank which runs no body of comm.Run.
func AtProcessEnd() func() {
	processEnds.Store(true)
	return func() {
		registry.Lock()
		defer registry.Unlock()
		processEnds.Store(false)
		for key, j := range jobs {
			if key.topology == (weak.Pointer[backend.Topology]{}) {
				for _, l := range j.logs {
					l.end()
				}
			}
		}
	}
}

// Rank returns the rank's number in the job.
func (r *Recorder) Rank() int { return r.log.rank.Rank }

// Origin is the time from which events count their Start.
func (r *Recorder) Origin() time.Time { return r.log.rank.Started }

// Opening comes before the open, and Closed after the close or an open that failed.
func (r *Recorder) Opening() {
	l := r.log
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.open[r] = true; l.timer == nil {
		l.timer = time.AfterFunc(0, l.save)
	}
}

// Closed is the counterpart of Opening.
func (r *Recorder) Closed() {
	l := r.log
	l.mutex.Lock()
	delete(l.open, r)
	complete := l.complete()
	l.mutex.Unlock()
	if complete {
		l.saveNow()
	}
}

// Enter notes that a call began at start, so that a rank which is killed inside it says so.
// Of several at a time on one file, the latest counts. Both names must stay as they are.
func (r *Recorder) Enter(file, call *string, start time.Duration) {
	if r.file.Load() != file {
		r.file.Store(file)
	}
	if r.call.Load() != call {
		r.call.Store(call)
	}
	r.began.Store(int64(start))
}

// Leave is the counterpart of Enter.
func (r *Recorder) Leave() { r.began.Store(0) }

// end marks the record as complete, and writes it. Files that are still open no longer count.
func (l *rankLog) end() {
	l.mutex.Lock()
	l.awaitsEnd = false
	clear(l.open)
	l.mutex.Unlock()
	l.saveNow()
}

func (l *rankLog) complete() bool { return !l.awaitsEnd && len(l.open) == 0 }

// saveNow waits for a save, but lets no file system hold up the job.
func (l *rankLog) saveNow() {
	if l.failed.Load() {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		l.save()
	}()
	select {
	case <-done:
	case <-time.After(patience):
		l.fail(os.ErrDeadlineExceeded)
	}
}

// save writes the rank's line, and does so again later unless the record is complete.
func (l *rankLog) save() {
	l.saving.Lock()
	defer l.saving.Unlock()
	if l.failed.Load() || l.rank.Rank%l.store.job.Stride != 0 {
		return
	}
	l.mutex.Lock()
	l.rank.Partial, l.rank.Pending = !l.complete(), l.pending()
	l.rank.Elapsed = time.Since(l.rank.Started)
	line, err := l.encode(l.store.lineSize)
	if l.timer != nil {
		l.timer.Stop()
	}
	if l.timer = nil; l.rank.Partial {
		l.timer = time.AfterFunc(max(time.Second/2, time.Duration(l.store.lines)*time.Second/savesPerSecond), l.save)
	}
	l.mutex.Unlock()
	if err == nil {
		err = l.store.write(l.rank.Rank, line)
	}
	if err != nil {
		l.fail(err)
	}
}

// pending returns the longest of the calls under way.
func (l *rankLog) pending() (calls []Pending) {
	for r := range l.open {
		if began := r.began.Load(); began != 0 {
			calls = append(calls, Pending{*r.file.Load(), *r.call.Load(), time.Since(l.rank.Started) - time.Duration(began)})
		}
	}
	slices.SortFunc(calls, func(a, b Pending) int { return cmp.Compare(b.Time, a.Time) })
	return calls[:min(len(calls), mostPending)]
}

// fail gives up, with one warning.
func (l *rankLog) fail(err error) {
	if !l.failed.Swap(true) && l.warns.Load() {
		diag.Warn("the profile cannot be written", slog.Int("rank", l.rank.Rank), slog.Any("error", err))
	}
}
