package mpiio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
)

// An opener is one rank's part in opening a file through its driver.
type opener struct {
	file    *File
	options driver.OpenOptions
	handle  driver.File // nil until this rank has opened
	err     error
}

// openTogether makes sure that all ranks have one file through one driver, and gives them the same
// traits to plan from: the most careful that any of them saw.
func (o *opener) openTogether(ctx context.Context) error {
	f := o.file
	if f.mode.has(Create) {
		// One creator keeps Exclusive meaningful, and lets the file get its layout first.
		if f.rank == 0 {
			creating := o.options
			creating.Create, creating.Exclusive = true, f.mode.has(Exclusive)
			o.open(creating)
		}
		if err := f.agreeOnError(ctx, callOpen, o.err); err != nil {
			return err
		}
	}
	deferred, err := o.deferOpens(ctx)
	if err != nil {
		return err
	}
	if o.handle == nil && o.err == nil && !deferred {
		o.open(o.options)
	}
	mine := o.facts()
	all := mine
	if err := allreduce(ctx, &f.agreement, callOpen, &all, (*openFacts).combine); err != nil {
		return err
	}
	if err := o.compare(ctx, &mine, &all); err != nil {
		return err
	}
	all.applyTo(&f.traits)
	f.pointer = all.size
	f.shared.open(f, all.size, all.counter)
	return nil
}

func (o *opener) open(options driver.OpenOptions) {
	f := o.file
	defer f.counters.OpenCloseTime.AddSince(access.Now())
	handle, err := f.target.driver.Open(f.target.path, options)
	if o.err = err; err != nil {
		return
	}
	o.handle, f.traits = handle, handle.Traits()
	if _, locks := handle.(driver.Locker); !locks {
		f.traits.Locking = driver.NoLocks
	}
	if _, maps := handle.(driver.Mapper); !maps || !f.traits.Readable {
		f.traits.Mappable = false
	}
}

// openFacts are what the ranks compare of the file that they opened.
type openFacts struct {
	failed                int32
	found, missing        bool
	id, driver, mustMatch interval
	size, counter         int64

	locking                              driver.Locking
	remote, readable, coherent, mappable bool
	mappingFillsHoles                    bool
	latency                              time.Duration
	bandwidth, alignment, window         int64
	stripeSize, smallestDomain           int64
	stripeCount, queueDepth              int
}

func (o *opener) facts() openFacts {
	f, t := o.file, &o.file.traits
	if o.err == nil && (f.mode.has(DeleteOnClose) || f.private.counter == nil || o.handle == nil) {
		o.err = f.target.makeAbsolute()
	}
	facts := openFacts{
		found: o.handle != nil, missing: errors.Is(o.err, fs.ErrNotExist),
		id: noValue, driver: exactly(digest(f.target.driver.Name())), mustMatch: exactly(int64(t.MustMatch)),
		counter: f.private.counted.Load(),
		locking: t.Locking, remote: t.Remote, readable: t.Readable, coherent: t.Coherent, mappable: t.Mappable,
		mappingFillsHoles: t.MappingFillsHoles,
		latency:           t.Latency, bandwidth: t.Bandwidth, alignment: t.Alignment, window: t.Window,
		smallestDomain: t.SmallestDomain, stripeSize: t.StripeSize, stripeCount: t.StripeCount, queueDepth: t.QueueDepth,
	}
	if t.ID != 0 { // An unknown identity matches any.
		facts.id = exactly(int64(t.ID))
	}
	if o.err == nil && o.handle != nil && f.mode.has(Append) {
		facts.size, o.err = o.handle.Size()
	}
	facts.failed = f.rankIf(o.err != nil)
	return facts
}

func (a *openFacts) combine(b *openFacts) {
	a.failed, a.found, a.missing = min(a.failed, b.failed), a.found || b.found, a.missing || b.missing
	a.id.add(b.id)
	a.driver.add(b.driver)
	a.mustMatch.add(b.mustMatch)
	a.size, a.counter = max(a.size, b.size), max(a.counter, b.counter)
	a.locking, a.remote = min(a.locking, b.locking), a.remote || b.remote
	a.readable, a.coherent, a.mappable = a.readable && b.readable, a.coherent && b.coherent, a.mappable && b.mappable
	a.mappingFillsHoles = a.mappingFillsHoles || b.mappingFillsHoles
	a.latency, a.bandwidth = max(a.latency, b.latency), max(a.bandwidth, b.bandwidth)
	a.alignment, a.window = max(a.alignment, b.alignment), max(a.window, b.window)
	a.stripeSize, a.stripeCount = max(a.stripeSize, b.stripeSize), max(a.stripeCount, b.stripeCount)
	a.queueDepth, a.smallestDomain = max(a.queueDepth, b.queueDepth), max(a.smallestDomain, b.smallestDomain)
}

func (a *openFacts) applyTo(t *driver.Traits) {
	t.Locking, t.Remote, t.Readable, t.Coherent, t.Mappable = a.locking, a.remote, a.readable, a.coherent, a.mappable
	t.MappingFillsHoles, t.SmallestDomain = a.mappingFillsHoles, a.smallestDomain
	t.Latency, t.Bandwidth, t.Alignment, t.Window = a.latency, a.bandwidth, a.alignment, a.window
	t.StripeSize, t.StripeCount, t.QueueDepth = a.stripeSize, a.stripeCount, a.queueDepth
}

// compare returns the same on every rank: why they cannot use the file together, or nil.
func (o *opener) compare(ctx context.Context, mine, all *openFacts) error {
	f := o.file
	differs := func(side bool, finding string) error {
		return f.disagreement(ctx, callOpen, side, fmt.Sprintf("%s (%s, driver %s)", f.name, finding, f.target.driver.Name()))
	}
	switch err := f.broadcastError(ctx, callOpen, all.failed, o.err); {
	case ClassOf(err) == ErrNoSuchFile && all.found && all.missing:
		return differs(mine.missing, [...]string{"found", "not found"}[bit(mine.missing)])
	case err != nil:
		return err
	case all.driver.differs():
		return differs(mine.driver.greatest == all.driver.greatest, "found")
	case all.id.differs():
		return differs(mine.id.greatest == all.id.greatest, fmt.Sprintf("file %#x", f.traits.ID))
	case all.mustMatch.differs():
		var refusal error
		if f.traits.MustMatch != 0 {
			refusal = unshareable(&f.traits)
		}
		return f.agreeOnError(ctx, callOpen, refusal)
	}
	return nil
}

func unshareable(traits *driver.Traits) error {
	return ErrUnsupportedOperation.errorf("%s", cmp.Or(traits.MismatchReason, "the ranks' clients cannot share this file"))
}
