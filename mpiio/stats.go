package mpiio

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/gompio/gompio/internal/diag"
)

// Stats counts the work of one rank on one file since it was opened.
type Stats struct {
	// BytesRead and BytesWritten are those of the rank's own calls.
	BytesRead, BytesWritten int64
	// FileBytes is what the rank moved through the driver, for itself or as an aggregator.
	FileBytes int64
	// ReadRequests, WriteRequests and Locks count driver calls, which are usually one system call each.
	ReadRequests, WriteRequests, Locks int64
	// Sieves counts the stretches that were read whole for the sake of their pieces, and Mappings
	// those whose pieces were copied through a mapping of the file.
	Sieves, Mappings int64
	// TwoPhaseCalls and BypassedCalls count collective accesses by their path, and Rounds the
	// steps of the exchange.
	TwoPhaseCalls, BypassedCalls, Rounds int64
	// Messages and MessageBytes count what the rank sent. MetadataBytes is the part that
	// described pieces to aggregators.
	Messages, MessageBytes, MetadataBytes int64
	// Exchange is time spent moving data between ranks, IO time in the driver, and Waiting time
	// for other ranks, locks and background I/O. On a local disk, short steps are timed only
	// if GOMPIO_STATS or GOMPIO_PROFILE is set.
	Exchange, IO, Waiting time.Duration
	// Sync is the driver's time in syncs, and OpenClose in the open and the close, which may flush.
	Sync, OpenClose time.Duration
}

// String returns a summary on one line.
func (s Stats) String() string {
	return fmt.Sprintf("wrote %s and read %s; %d two-phase calls in %d rounds, %d bypassed; "+
		"%d write and %d read requests, %d messages; exchange %v, I/O %v, sync %v, waiting %v",
		humanize.IBytes(uint64(s.BytesWritten)), humanize.IBytes(uint64(s.BytesRead)),
		s.TwoPhaseCalls, s.Rounds, s.BypassedCalls, s.WriteRequests, s.ReadRequests, s.Messages,
		s.Exchange.Round(time.Microsecond), s.IO.Round(time.Microsecond), s.Sync.Round(time.Microsecond), s.Waiting.Round(time.Microsecond))
}

// traffic is a count of what a rank sent.
type traffic struct{ messages, bytes int64 }

func (c *fileComm) traffic() (t traffic) {
	t.messages, t.bytes = c.group.Traffic()
	return t
}

// Stats returns this rank's counters. They stay readable after Close.
func (f *File) Stats() Stats {
	f.mutex.Lock()
	sent := f.trafficAtClose
	f.mutex.Unlock()
	if sent == nil {
		sent = new(f.private.traffic())
	}
	c := &f.counters
	return Stats{
		BytesRead: c.BytesRead.Load(), BytesWritten: c.BytesWritten.Load(), FileBytes: c.FileBytes.Load(),
		ReadRequests: c.Reads.Load(), WriteRequests: c.Writes.Load(), Locks: c.Locks.Load(), Sieves: c.Sieves.Load(), Mappings: c.Mappings.Load(),
		TwoPhaseCalls: c.TwoPhaseCalls.Load(), BypassedCalls: c.BypassedCalls.Load(), Rounds: c.Rounds.Load(),
		Messages: sent.messages - f.trafficAtOpen.messages, MessageBytes: sent.bytes - f.trafficAtOpen.bytes,
		MetadataBytes: c.MetadataBytes.Load(),
		Exchange:      c.ExchangeTime.Total(), IO: c.IOTime.Total(), Waiting: c.Waiting.Total(),
		Sync: c.SyncTime.Total(), OpenClose: c.OpenCloseTime.Total(),
	}
}

// freezeTraffic stops the file from counting the messages of the fileComm's next user.
func (f *File) freezeTraffic() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.trafficAtClose = new(f.private.traffic())
}

// reportStats has rank 0 log the sums of all ranks, the longest times, and the slowest rank.
func (f *File) reportStats(ctx context.Context) error {
	s := f.Stats()
	names := []string{
		"bytes_written", "bytes_read", "write_requests", "read_requests", "locks", "messages", "message_bytes",
	}
	words := []int64{
		s.BytesWritten, s.BytesRead, s.WriteRequests, s.ReadRequests, s.Locks, s.Messages, s.MessageBytes,
		int64(s.Exchange), int64(s.IO), int64(s.Sync), int64(s.OpenClose), int64(s.Waiting),
		// The slowest rank is the one that the others wait for.
		-int64(s.Waiting),
	}
	if err := f.group.Allreduce(ctx, words, len(names)); err != nil {
		return f.lost(callClose, err)
	}
	times, slowest := words[len(names):], []int64{-1}
	if times[len(times)-1] == -int64(s.Waiting) {
		slowest[0] = int64(f.rank)
	}
	if err := f.group.Allreduce(ctx, slowest, 0); err != nil || f.rank != 0 {
		return f.lost(callClose, err)
	}
	attrs := []slog.Attr{slog.String("file", f.name), slog.Int("ranks", f.group.Size())}
	for i, name := range names {
		attrs = append(attrs, slog.Int64(name, words[i]))
	}
	attrs = append(attrs, slog.Int64("two_phase_calls", s.TwoPhaseCalls), slog.Int64("bypassed_calls", s.BypassedCalls))
	for i, name := range []string{"max_exchange", "max_io", "max_sync", "max_open_close", "max_waiting"} {
		attrs = append(attrs, slog.Duration(name, time.Duration(times[i]).Round(time.Microsecond)))
	}
	diag.Log(slog.LevelInfo, "statistics", append(attrs, slog.Int64("slowest_rank", slowest[0]))...)
	return nil
}
