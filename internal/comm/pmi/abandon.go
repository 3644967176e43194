package pmi

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/gompio/gompio/internal/diag"
)

// failureWait is how long a rank that cannot join waits to hear that the others cannot either.
const failureWait = 3 * time.Second

func failureKey(rank int) string { return fmt.Sprint("gompio-failed-", rank) }

// Abandon gives up on a job that this rank could not join, so that no other waits for it.
//
// gompio's launcher releases the others when a rank hangs up. MPICH's kills them all, or, if it has
// reaped the rank by then, lets them wait for ever. So under any other launcher Abandon logs the
// cause, and aborts the job unless all ranks have failed.
func (c *Client) Abandon(cause error) {
	if c.ownLauncher() {
		c.Report(cause)
		c.socket.Close()
		return
	}
	diag.Warn("this rank could not join its job", slog.Int("rank", c.rank), slog.String("why", cause.Error()))
	if c.nextFailedToo() {
		c.Close()
		return
	}
	diag.AwaitStderr(reportTime)
	ctx, cancel := context.WithTimeout(context.Background(), finalizeTime)
	defer cancel()
	_, _ = c.roundTrip(ctx, "cmd=abort exitcode=1") // There is no reply: this waits to be killed.
	c.socket.Close()
}

// nextFailedToo asks about one rank only. If any has not failed, one that has finds it so.
func (c *Client) nextFailedToo() bool {
	ctx, cancel := context.WithTimeout(context.Background(), failureWait)
	defer cancel()
	if c.Put(ctx, failureKey(c.rank), nil) != nil || c.Barrier(ctx) != nil {
		return false
	}
	_, err := c.Get(ctx, failureKey((c.rank+1)%c.size))
	return err == nil
}
