package mpiio

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/gompio/gompio/fs/driver"
)

// A pinSummary tells whether all ranks have pinned the file that rank 0 has opened.
type pinSummary struct {
	inode    interval
	unpinned bool
	// traitsSize is that of rank 0's encoded traits, or 0 if they rule a deferred open out.
	traitsSize int
}

func (a *pinSummary) combine(b *pinSummary) {
	a.inode.add(b.inode)
	a.unpinned, a.traitsSize = a.unpinned || b.unpinned, max(a.traitsSize, b.traitsSize)
}

// deferOpens reports whether rank 0 alone opens the file for now. That spares the servers an open
// from every rank, and lets a lone client keep its cache. The others take rank 0's traits, and pin
// the file, so that they reach the same one even if its name is removed or replaced meanwhile.
func (o *opener) deferOpens(ctx context.Context) (bool, error) {
	f := o.file
	// A file that is created without its owner's permission may refuse the others, and Open must say so.
	if f.group.Topology().NodeCount() == 1 || f.mode.has(Create) && o.options.Perm&0o600 != 0o600 {
		return false, nil
	}
	var traits []byte
	if f.rank == 0 {
		if o.handle == nil {
			o.open(o.options)
		}
		if o.err == nil && f.traits.Remote && f.traits.MustMatch == 0 {
			traits, _ = json.Marshal(&f.traits) // They hold nothing that it could refuse.
		}
	}
	pins := pinSummary{inode: noValue, unpinned: true, traitsSize: len(traits)}
	if f.target.onSystemPath() {
		if inode, err := f.pin.take(f.target.path); err == nil {
			pins.inode, pins.unpinned = exactly(int64(inode)), false
		}
	}
	if err := allreduce(ctx, &f.agreement, callOpen, &pins, (*pinSummary).combine); err != nil {
		return false, err
	}
	deferred := pins.traitsSize > 0 && !pins.unpinned && !pins.inode.differs()
	if !deferred || f.rank == 0 {
		o.err = cmp.Or(o.err, f.pin.release())
	}
	if !deferred {
		return false, nil
	}
	traits = append(traits, make([]byte, pins.traitsSize-len(traits))...)
	if err := f.group.Broadcast(ctx, 0, traits); err != nil {
		return false, f.lost(callOpen, err)
	}
	if f.rank != 0 {
		o.err = json.Unmarshal(traits, &f.traits)
	}
	return true, nil
}

// openLate opens the pinned file. It tries the name first, under which profilers know the file.
func (f *File) openLate(options driver.OpenOptions) (file driver.File, err error) {
	if f.traits.ID != 0 {
		file, err = f.target.driver.Open(f.target.path, options)
		if err == nil && file.Traits().ID != f.traits.ID {
			_ = file.Close() // Nothing was written.
			file = nil
		}
	}
	if file == nil || err != nil {
		if file, err = f.target.driver.Open(f.pin.path(), options); err != nil {
			return nil, err
		}
	}
	if traits := file.Traits(); traits.MustMatch != 0 {
		return nil, errors.Join(unshareable(&traits), file.Close())
	}
	// This open takes the write buffer from a client that may be using it. Under ceph-fuse 16 a write that
	// starts just then sleeps until the server next grants that client anything, which a fresh size makes it do.
	if options.Write {
		if _, err := file.Size(); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return file, f.pin.release()
}
