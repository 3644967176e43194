package mpiio

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/gompio/gompio/internal/veto"
)

// Close waits for outstanding requests, closes the file, and reports every rank's errors that
// no call has reported yet. It is collective. It releases the handle whatever it returns, and
// after a collective has reported the loss of a rank it no longer needs the others.
//
// Like close(2) it makes the data visible to later opens. Only [File.Sync] makes it durable.
func (f *File) Close(ctx context.Context) error {
	if f == nil {
		return describe(callClose, "", -1, ErrFile.errorf("the file is nil"))
	}
	if f.closed.Swap(true) {
		return f.local(callClose, nil)
	}
	interrupted := f.awaitAll(ctx, callClose)
	if interrupted != nil {
		// The requests end soon now that the group is revoked, and they still use the handle.
		_ = f.awaitAll(context.WithoutCancel(ctx), callClose)
	}
	alone := f.deserted != nil || f.lossReported.Load()
	outcome := cmp.Or(veto.From(ctx), f.takeUnseen(), f.bytes.Settle(), f.handle.Close())

	var err error
	if !alone {
		b := f.newBallot(callClose)
		err = f.vote(ctx, &b, outcome, nil)
	}
	together := !alone && f.group.Err() == nil && ClassOf(err) != ErrNotSame
	if !together {
		err = cmp.Or(describe(callClose, f.name, f.rank, outcome), err)
	}
	err = cmp.Or(interrupted, err, f.removeFiles(ctx, together))
	if together && f.reporting {
		err = cmp.Or(err, f.reportStats(ctx))
	}
	f.freezeTraffic()
	if released := f.lane.release(); together {
		err = cmp.Or(err, describe(callClose, f.name, f.rank, released))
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
	if together && (f.mode.has(DeleteOnClose) || f.lane.counter == nil) {
		return f.conclude(ctx, callClose, err)
	}
	return describe(callClose, f.name, f.rank, err)
}
