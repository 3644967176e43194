package mpiio

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fbtl"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/diag"
	"github.com/gompio/gompio/internal/hint"
	"github.com/gompio/gompio/internal/profile"
)

// An Option adjusts how a file is opened, removed or viewed.
type Option func(*options)

type options struct {
	info    Info
	driver  driver.Driver
	invalid error
	start   time.Time
}

// WithInfo passes hints. Of several for one key the last counts.
func WithInfo(info Info) Option {
	if len(info) == 0 {
		return nil
	}
	return func(o *options) {
		if o.info == nil {
			o.info = Info{}
		}
		maps.Copy(o.info, info)
	}
}

// WithDriver reaches the file through d, which need not be registered.
func WithDriver(d driver.Driver) Option { return func(o *options) { o.driver = d } }

// WithError makes [Open] or [File.SetView] fail on all ranks with err, unless that is nil. It is for
// a binding that finds one rank's argument bad, and must not leave the other ranks waiting.
func WithError(err error) Option {
	if err == nil {
		return nil
	}
	return func(o *options) { o.invalid = cmp.Or(o.invalid, err) }
}

// WithStart has a profile count [Open] from an earlier time. It is for a binding whose open has
// already waited for the other ranks, to make the communicator.
func WithStart(start time.Time) Option { return func(o *options) { o.start = start } }

func collect(list []Option) options {
	var o *options
	for _, option := range list {
		if option != nil {
			if o == nil {
				o = new(options)
			}
			option(o)
		}
	}
	if o == nil {
		return options{}
	}
	return *o
}

// Open opens a file on all ranks of c. They must give the same mode and name the same file,
// by any path. A prefix such as "nfs:" on the name forces that driver.
//
// On a remote file system and across nodes only rank 0 opens the file at once. The others hold on
// to it by its name, and open it when they first need to.
func Open(ctx context.Context, c *comm.Comm, name string, mode Mode, options ...Option) (*File, error) {
	if c == nil {
		return nil, describe(callOpen, name, -1, ErrArg.errorf("the communicator is nil"))
	}
	g, o := (*group.Group)(c), collect(options)
	f := &File{comm: c, mode: mode, pool: poolOf(g), verbose: diag.Verbose()}
	f.group, f.rank, f.name = g, g.Rank(), name
	f.collectives.file, f.collectives.ordered, f.independents.file = f, true, f
	defer f.pool.revokeIdleIfLost(g)
	f.counters.Timed = diag.Switch("GOMPIO_STATS")
	if f.profile = profile.Of(g, o.start); f.profile == nil {
		return f.open(ctx, &o)
	}
	f.counters.Timed = true
	end := f.profileOpen(o.start)
	opened, err := f.open(ctx, &o)
	if end(); err != nil {
		f.profile.Closed()
	}
	return opened, err
}

func (f *File) open(ctx context.Context, o *options) (*File, error) {
	name, mode := f.name, f.mode
	hints, warnings, invalid := openingHints(o.info)
	h := f.newHeader(callOpen)
	if invalid = cmp.Or(o.invalid, mode.check(), invalid); invalid == nil {
		if f.target, invalid = findTarget(name, o.driver, hints.Driver); invalid == nil {
			h.driver = f.target.preference()
		}
	}
	h.same, h.fileComm = exactly(int64(mode)), exactly(f.pool.firstFree(0))
	h.set(statsWanted, diag.Switch("GOMPIO_STATS"))
	h.set(hintsChanged, hints != hint.Defaults() || warnings != nil)
	if err := f.agree(ctx, &h, invalid, func() string { return fmt.Sprint("mode ", mode) }); err != nil {
		return nil, err
	}
	f.target.follow(h.driver)
	f.reporting = h.has(statsWanted)
	var err error
	if f.private, err = f.pool.acquire(ctx, &f.agreement, h.fileComm); err != nil {
		return nil, err
	}
	f.group, f.trafficAtOpen = f.private.group, f.private.traffic()
	if h.has(hintsChanged) {
		hints, err = f.unifyHints(ctx, callOpen, proposal{hints, warnings})
	}
	if err == nil {
		err = f.establish(ctx, hints)
	}
	if err != nil {
		_, _ = f.pin.release(), f.private.release() // The first error says more.
		return nil, err
	}
	return f, nil
}

// establish opens the file, and readies the layers below.
func (f *File) establish(ctx context.Context, hints hint.Settings) (err error) {
	o := opener{file: f, options: driver.OpenOptions{
		Read: !f.mode.has(WriteOnly), Write: !f.mode.has(ReadOnly),
		Perm: hints.Perm(), Hints: hints.ForDriver(), Token: f.private.token | 1<<63,
	}}
	defer func() {
		if err != nil && o.handle != nil {
			_ = o.handle.Close() // Nothing was written.
		}
	}()
	if err := o.openTogether(ctx); err != nil {
		return err
	}
	f.costs = access.CostsOf(&f.traits, f.group.Size(), f.group.Topology().NodeCount())
	f.counters.Timed = f.counters.Timed || f.reporting || !f.costs.Cached
	config := fbtl.Config{
		Handle: o.handle, Name: f.name, Rank: f.rank, Costs: f.costs, Counters: &f.counters,
		Sole: f.isSoleHandle(),
	}
	if o.handle == nil {
		options := o.options
		config.Open = func() (driver.File, error) { return f.openLate(options) }
	}
	if !f.costs.Cached {
		config.StallTime, _ = backend.StallTime() // The communicator has checked it.
	}
	f.bytes = fbtl.New(config)
	f.current.Store(&state{view: byteView})
	return f.applyHints(ctx, callOpen, hints)
}
