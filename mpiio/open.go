package mpiio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"time"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fbtl"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/diag"
	"github.com/gompio/gompio/internal/hint"
	"github.com/gompio/gompio/internal/veto"
)

// An Option adjusts how a file is opened, removed or viewed.
type Option func(*options)

type options struct {
	info   Info
	driver driver.Driver
}

// WithInfo passes hints. Of several for one key the last counts.
func WithInfo(info Info) Option {
	return func(o *options) {
		if o.info == nil {
			o.info = Info{}
		}
		maps.Copy(o.info, info)
	}
}

// WithDriver reaches the file through d, which need not be registered.
func WithDriver(d driver.Driver) Option { return func(o *options) { o.driver = d } }

func collect(list []Option) options {
	if len(list) == 0 {
		return options{}
	}
	o := new(options)
	for _, option := range list {
		if option != nil {
			option(o)
		}
	}
	return *o
}

// Words that an open's ballot uses in place of a data access's.
const (
	driverClaimWord = unorderedWord
	reportingWord   = counterFileWord
)

// Open opens a file on all ranks of c. They must give the same mode and name the same file,
// by any path. A prefix such as "nfs:" on the name forces that driver.
func Open(ctx context.Context, c *comm.Comm, name string, mode Mode, options ...Option) (*File, error) {
	if c == nil {
		return nil, describe(callOpen, name, -1, ErrArg.errorf("the communicator is nil"))
	}
	g, o := (*group.Group)(c), collect(options)
	f := &File{comm: c, rank: g.Rank(), mode: mode, pool: poolOf(g), verbose: diag.Verbose()}
	f.group, f.name, f.waiting = g, name, &f.counters.Waiting
	f.current.view = byteView

	defer f.pool.revokeIdleIfLost(g)

	hints, warnings, invalid := openingHints(o.info)
	b := newBallot(callOpen, f.rank)
	if invalid = cmp.Or(veto.From(ctx), mode.check(), invalid); invalid == nil {
		if f.target, invalid = findTarget(name, o.driver, hints.Driver); invalid == nil {
			b.words[driverClaimWord] = f.target.claim()
		}
	}
	b.setSame(int64(mode))
	b.setRange(f.pool.propose(0))
	b.words[reportingWord] = flag(diag.Switch("GOMPIO_STATS"))
	b.words[hintedWord] = flag(hints != hint.Defaults() || warnings != nil)
	if err := f.vote(ctx, &b, invalid, func() string { return fmt.Sprint("mode ", mode) }); err != nil {
		return nil, err
	}
	f.target.yield(b.words[driverClaimWord])
	f.reporting = b.words[reportingWord] != 0

	var err error
	if f.lane, err = f.pool.acquire(ctx, &f.assembly, &b); err != nil {
		return nil, err
	}
	f.group, f.trafficAtOpen = f.lane.group, f.lane.traffic()
	if err := f.establish(ctx, &b, proposal{hints, warnings}); err != nil {
		if f.handle != nil {
			_ = f.handle.Close() // Nothing was written, and the first error says more.
		}
		_ = f.lane.release()
		return nil, err
	}
	return f, nil
}

// establish opens the file on every rank, and readies the layers below.
func (f *File) establish(ctx context.Context, b *ballot, hints proposal) (err error) {
	if b.words[hintedWord] != 0 {
		if hints.settings, err = f.unifyHints(ctx, callOpen, hints); err != nil {
			return err
		}
	}
	options := driver.OpenOptions{
		Read: !f.mode.has(WriteOnly), Write: !f.mode.has(ReadOnly),
		Perm: hints.settings.Perm(), Hints: hints.settings.ForDriver(), Token: f.lane.token | 1<<63,
	}
	var failure error
	if f.mode.has(Create) {
		// One creator keeps Exclusive meaningful, and lets the file get its layout first.
		if f.rank == 0 {
			creating := options
			creating.Create, creating.Exclusive = true, f.mode.has(Exclusive)
			failure = f.openHandle(creating)
		}
		if err := f.conclude(ctx, callOpen, failure); err != nil {
			return err
		}
	}
	if f.handle == nil {
		failure = f.openHandle(options)
	}
	if err := f.compareFiles(ctx, failure); err != nil {
		return err
	}
	f.bytes = fbtl.New(f.handle, &f.traits, &f.counters)
	return f.applyHints(ctx, callOpen, hints.settings)
}

func (f *File) openHandle(options driver.OpenOptions) error {
	handle, err := f.target.driver.Open(f.target.path, options)
	if err != nil {
		return err
	}
	f.handle, f.traits = handle, handle.Traits()
	if _, locks := handle.(driver.Locker); !locks {
		f.traits.Locking = driver.NoLocks
	}
	if f.mode.has(DeleteOnClose) || f.lane.counter == nil {
		return f.target.anchor()
	}
	return nil
}

// The words in which the ranks compare what they opened.
const (
	openedFact = iota
	missingFact
	greatestIDFact
	leastIDFact
	greatestDriverFact
	leastDriverFact
	sizeFact
	counterFact
	lockingFact
	remoteFact
	latencyFact
	bandwidthFact
	alignmentFact
	windowFact
	stripeSizeFact
	stripeCountFact
)

// compareFiles makes sure that all ranks opened one file through one driver, and gives them
// the same traits to plan from: the most careful that any of them saw.
func (f *File) compareFiles(ctx context.Context, failure error) error {
	var size int64
	if failure == nil && f.mode.has(Append) {
		size, failure = f.handle.Size()
	}
	t := &f.traits
	id, driverID := int64(t.ID), digest(f.target.driver.Name())
	missing := errors.Is(failure, fs.ErrNotExist)
	facts := []int64{
		openedFact: flag(f.handle != nil), missingFact: flag(missing),
		greatestIDFact: id, leastIDFact: ^id, greatestDriverFact: driverID, leastDriverFact: ^driverID,
		sizeFact: size, counterFact: f.lane.counted.Load(),
		lockingFact: ^int64(t.Locking), remoteFact: flag(t.Remote),
		latencyFact: int64(t.Latency), bandwidthFact: t.Bandwidth, alignmentFact: t.Alignment, windowFact: t.Window,
		stripeSizeFact: t.StripeSize, stripeCountFact: int64(t.StripeCount),
	}
	if id == 0 { // An unknown identity matches any.
		facts[greatestIDFact], facts[leastIDFact] = math.MinInt64, math.MinInt64
	}
	err := f.conclude(ctx, callOpen, failure, facts...)
	says := func(finding string) string {
		return fmt.Sprintf("%s (%s, driver %s)", f.name, finding, f.target.driver.Name())
	}
	switch {
	case ClassOf(err) == ErrNoSuchFile && facts[openedFact] != 0 && facts[missingFact] != 0:
		return f.disagreement(ctx, callOpen, missing, says([]string{"found", "not found"}[flag(missing)]))
	case err != nil:
		return err
	case facts[greatestDriverFact] != ^facts[leastDriverFact]:
		return f.disagreement(ctx, callOpen, driverID == facts[greatestDriverFact], says("found"))
	case facts[greatestIDFact] > ^facts[leastIDFact]:
		return f.disagreement(ctx, callOpen, id == facts[greatestIDFact], says(fmt.Sprintf("file %#x", t.ID)))
	}
	t.Locking, t.Remote = driver.Locking(^facts[lockingFact]), facts[remoteFact] != 0
	t.Latency, t.Bandwidth = time.Duration(facts[latencyFact]), facts[bandwidthFact]
	t.Alignment, t.Window = facts[alignmentFact], facts[windowFact]
	t.StripeSize, t.StripeCount = facts[stripeSizeFact], int(facts[stripeCountFact])
	f.pointer = facts[sizeFact]
	f.shared.open(f, facts[sizeFact], facts[counterFact])
	return nil
}
