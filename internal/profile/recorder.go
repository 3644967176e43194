package profile

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"runtime"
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

// savesPerSecond is how often a job's ranks write their lines in all, though none more than twice.
const savesPerSecond = 200

// A Recorder keeps the record of one rank. It is safe for concurrent use.
type Recorder struct {
	store *store
	// hasEnd says that End will be called. Without it the record is complete whenever no file is open.
	hasEnd bool

	saving sync.Mutex
	failed bool

	mutex  sync.Mutex
	rank   Rank
	byName map[string]*File
	open   int
	ended  bool
	timer  *time.Timer

	lastName, lastCall string
	lastFile           *File
	lastCalls          *Calls
}

// A job is the ranks of one job that live in this process.
type job struct {
	store     *store
	recorders map[int]*Recorder
}

var (
	processStart = time.Now()
	// processEnds says that somebody will call the function that AtProcessEnd returned.
	processEnds atomic.Bool

	registry sync.Mutex
	// jobs is keyed by the topology that goroutine ranks share. The process's own job has the zero key.
	jobs = map[weak.Pointer[backend.Topology]]*job{}
)

// Of returns the recorder of the rank that g belongs to, or nil if no profile is wanted.
func Of(g *group.Group) *Recorder {
	folder := os.Getenv(Variable)
	if folder == "" {
		return nil
	}
	world, hasBody := g.World()
	rank, size := placeInJob(world, hasBody)
	registry.Lock()
	defer registry.Unlock()
	j := jobOf(world, folder, size)
	r := j.recorders[rank]
	if r == nil {
		host, _ := os.Hostname() // The record is of use without one.
		r = &Recorder{store: j.store, hasEnd: hasBody || processEnds.Load(), byName: map[string]*File{}}
		r.rank = Rank{Rank: rank, Host: host, Started: time.Now()}
		if j.recorders[rank] = r; hasBody {
			g.OnReturn(func(context.Context) error { r.End(); return nil })
		}
	}
	return r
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
	var key weak.Pointer[backend.Topology]
	since := processStart
	if world.InProcess {
		key, since = weak.Make(world.Topology), time.Now()
	}
	if j := jobs[key]; j != nil && j.store.folder == folder && j.store.job.Size == size {
		return j
	}
	jobs[key] = &job{newStore(folder, size, since), map[int]*Recorder{}}
	if world.InProcess {
		runtime.AddCleanup(world.Topology, func(key weak.Pointer[backend.Topology]) {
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
		if j := jobs[weak.Pointer[backend.Topology]{}]; j != nil {
			for _, r := range j.recorders {
				r.End()
			}
		}
	}
}

// Rank returns the rank's number in the job.
func (r *Recorder) Rank() int { return r.rank.Rank }

// Origin is the time from which events count their Start.
func (r *Recorder) Origin() time.Time { return r.rank.Started }

// Opening comes before each open, and Closed after each close and each open that failed.
func (r *Recorder) Opening() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.open++; r.timer == nil {
		r.timer = time.AfterFunc(0, r.save)
	}
}

// Closed is the counterpart of Opening.
func (r *Recorder) Closed() {
	r.mutex.Lock()
	r.open--
	complete := r.complete()
	r.mutex.Unlock()
	if complete {
		r.save()
	}
}

// End marks the record as complete, and writes it.
func (r *Recorder) End() {
	r.mutex.Lock()
	r.ended = true
	r.mutex.Unlock()
	r.save()
}

func (r *Recorder) complete() bool { return r.ended || !r.hasEnd && r.open == 0 }

// save writes the rank's line, and does so again later unless the record is complete.
// After a failure it gives up, with one warning.
func (r *Recorder) save() {
	r.saving.Lock()
	defer r.saving.Unlock()
	if r.failed || r.rank.Rank%r.store.job.Stride != 0 {
		return
	}
	r.mutex.Lock()
	r.rank.Partial, r.rank.Elapsed = !r.complete(), time.Since(r.rank.Started)
	line, err := r.encode(r.store.lineSize)
	if r.timer != nil {
		r.timer.Stop()
	}
	if r.timer = nil; r.rank.Partial {
		r.timer = time.AfterFunc(max(time.Second/2, time.Duration(r.store.lines)*time.Second/savesPerSecond), r.save)
	}
	r.mutex.Unlock()
	if err == nil {
		err = r.store.write(r.rank.Rank, line)
	}
	if r.failed = err != nil; r.failed && r.store.warned.CompareAndSwap(false, true) {
		diag.Warn("the profile cannot be written", slog.Int("rank", r.rank.Rank), slog.Any("error", err))
	}
}
