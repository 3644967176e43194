package mpiio

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/gompio/gompio/fs/driver"
)

// Close waits for outstanding requests, closes the file, and reports every rank's errors that
// no call has reported yet. It is collective. It releases the handle whatever it returns, and
// after a collective has reported the loss of a rank it no longer needs the others. If one rank
// closes while the others make another call, all get ErrNotSame, and the others can only close too.
//
// On a local disk it makes the data visible to later opens, and only [File.Sync] makes it durable.
// Elsewhere it flushes what this rank wrote.
func (f *File) Close(ctx context.Context) error {
	if f == nil {
		return describe(callClose, "", -1, ErrFile.errorf("the file is nil"))
	}
	if f.closed.Swap(true) {
		return f.local(callClose, nil)
	}
	if f.profile != nil {
		defer f.profile.Closed()
		defer f.profileCall(callClose)()
	}
	interrupted := f.drainAll(ctx, callClose)
	if interrupted != nil {
		// The requests end soon now that the group is revoked, and they still use the handle.
		_ = f.drainAll(context.WithoutCancel(ctx), callClose)
	}
	if f.registered.Do(func() {}); f.unregister != nil {
		f.unregister()
		f.collectives.close()
		f.independents.close()
	}
	alone := f.closedElsewhere != nil || f.lossReported.Load()
	mine := cmp.Or(f.takeFailure(), f.bytes.Close(), f.pin.release())
	var err error
	if !alone {
		err = f.agreeOnClose(ctx, mine)
	}
	together := !alone && f.group.Err() == nil && ClassOf(err) != ErrNotSame
	if !together {
		err = cmp.Or(describe(callClose, f.name, f.rank, mine), err)
	}
	err = cmp.Or(interrupted, err, f.removeFiles(ctx, together))
	if together && f.reporting {
		err = cmp.Or(err, f.reportStats(ctx))
	}
	f.freezeTraffic()
	if released := f.private.release(); together {
		err = cmp.Or(err, describe(callClose, f.name, f.rank, released))
	}
	return err
}

// agreeOnClose also tells a driver that can keep its cache what all ranks wrote.
func (f *File) agreeOnClose(ctx context.Context, mine error) error {
	h := f.newHeader(callClose)
	keeper, keeps := f.bytes.Handle().(driver.CacheKeeper)
	if keeps {
		h.written = keeper.Digest()
	}
	err := f.agree(ctx, &h, mine, nil)
	if keeps && err == nil {
		keeper.Keep(h.written)
	}
	return err
}

// removeFiles removes what must not outlast the open. With no agreement every rank tries.
func (f *File) removeFiles(ctx context.Context, together bool) error {
	err := f.shared.close()
	if (f.rank == 0 || !together) && f.mode.has(DeleteOnClose) {
		if removed := f.target.driver.Remove(f.target.path); !errors.Is(removed, fs.ErrNotExist) {
			err = cmp.Or(removed, err)
		}
	}
	if together && (f.mode.has(DeleteOnClose) || f.private.counter == nil) {
		return f.agreeOnError(ctx, callClose, err)
	}
	return describe(callClose, f.name, f.rank, err)
}
