package fs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/lustre/lustresim"
	"github.com/gompio/gompio/mpiio"
)

// Sixteen ranks interleave blocks that do not divide a stripe. The file ends within its 63rd stripe.
const (
	ranks, osts   = 16, 8
	stripe        = 256 << 10
	block, blocks = 1000, 1024
	fileSize      = ranks * block * blocks
)

// stripeBlind hides a file's stripes, so the engine cuts even blocks of the same window size.
type stripeBlind struct{ driver.Driver }

type stripeBlindFile struct{ driver.File }

func (d stripeBlind) Open(name string, options driver.OpenOptions) (driver.File, error) {
	f, err := d.Driver.Open(name, options)
	if err != nil {
		return nil, err
	}
	return stripeBlindFile{f}, nil
}

func (f stripeBlindFile) Traits() driver.Traits {
	traits := f.File.Traits()
	traits.StripeSize, traits.StripeCount, traits.Alignment, traits.Window = 0, 0, 0, stripe
	return traits
}

// interleave writes or reads the file in one collective call, with a node for each rank.
func interleave(t *testing.T, d driver.Driver, write bool, hints mpiio.Info) {
	layout := mpiio.Info{"striping_unit": fmt.Sprint(stripe), "striping_factor": fmt.Sprint(osts)}
	filetype := datatype.Must(datatype.Vector(blocks, block, ranks*block, datatype.Byte))
	require.NoError(t, nodeEach(t.Context(), ranks, func(ctx context.Context, c *comm.Comm) error {
		f, err := mpiio.Open(ctx, c, "/lustre/data", mpiio.ReadWrite|mpiio.Create, mpiio.WithDriver(d), mpiio.WithInfo(layout), mpiio.WithInfo(hints))
		if err != nil {
			return err
		}
		err = f.SetView(ctx, mpiio.View{Displacement: int64(c.Rank() * block), Etype: datatype.Byte, Filetype: filetype})
		if err != nil {
			return err
		}
		mine := bytes.Repeat([]byte{byte(c.Rank() + 1)}, block*blocks)
		if write {
			_, err = f.WriteAll(ctx, mpiio.Slice(mine))
		} else {
			got := make([]byte, len(mine))
			_, err = f.ReadAll(ctx, mpiio.Slice(got))
			assert.True(t, bytes.Equal(mine, got), "rank %d read its own bytes", c.Rank())
		}
		return errors.Join(err, c.Barrier(ctx), f.Close(ctx))
	}))
}

// unaligned counts the requests that are not one whole stripe, or the file's last.
func unaligned(requests []lustresim.Request) (count int) {
	for _, r := range requests {
		if r.Offset%stripe != 0 || r.Length != min(stripe, fileSize-r.Offset) {
			count++
		}
	}
	return count
}

// measure writes the file, reads it back, and returns the counts for each.
func measure(t *testing.T, wrap func(driver.Driver) driver.Driver, hints mpiio.Info) (write, read lustresim.Stats) {
	cluster := lustresim.New(lustresim.Config{OSTs: osts})
	interleave(t, wrap(cluster.Driver()), true, hints)
	write = cluster.Stats()
	cluster.ResetStats()
	interleave(t, wrap(cluster.Driver()), false, hints)
	t.Logf("%d writes, %d not a whole stripe, at most %d writers to an object, %d lock conflicts",
		len(write.Requests), unaligned(write.Requests), write.MostWriters, write.Conflicts)
	return write, cluster.Stats()
}

func TestStripeCyclicDomains(t *testing.T) {
	write, read := measure(t, func(d driver.Driver) driver.Driver { return d }, nil)
	for _, stats := range []lustresim.Stats{write, read} {
		assert.Len(t, stats.Requests, fileSize/stripe+1)
		assert.Zero(t, unaligned(stats.Requests))
		assert.Zero(t, stats.Conflicts)
	}
	assert.Equal(t, 1, write.MostWriters)
}

func TestEvenBlockDomains(t *testing.T) {
	write, _ := measure(t, func(d driver.Driver) driver.Driver { return stripeBlind{d} }, mpiio.Info{"cb_nodes": fmt.Sprint(osts)})
	assert.Greater(t, write.MostWriters, 1)
	assert.Positive(t, write.Conflicts)
}

func TestNoAggregation(t *testing.T) {
	write, _ := measure(t, func(d driver.Driver) driver.Driver { return d }, mpiio.Info{"romio_cb_write": "disable"})
	assert.GreaterOrEqual(t, len(write.Requests), ranks*blocks)
	assert.LessOrEqual(t, len(write.Requests), ranks*blocks+fileSize/stripe, "a block is cut only where a stripe ends")
	assert.Equal(t, ranks, write.MostWriters)
}

func TestHintsAndLayoutsReachThePlan(t *testing.T) {
	narrowThenWide := []lustresim.Component{{End: 1 << 20, StripeSize: stripe, StripeCount: 1}, {StripeSize: stripe, StripeCount: -1}}
	for name, c := range map[string]struct {
		layout      []lustresim.Component
		hints, want mpiio.Info
	}{
		"a stripe count of 1":          {nil, mpiio.Info{"striping_factor": "1"}, mpiio.Info{"cb_nodes": "4"}},
		"a wide part yet to be made":   {narrowThenWide, nil, mpiio.Info{"cb_nodes": "4"}},
		"a window of several stripes":  {nil, mpiio.Info{"cb_buffer_size": "33554432"}, mpiio.Info{"cb_buffer_size": "33554432"}},
		"ROMIO's name for a first OST": {nil, mpiio.Info{"romio_lustre_start_iodevice": "5"}, mpiio.Info{"start_iodevice": "5"}},
	} {
		d := lustresim.New(lustresim.Config{Default: c.layout}).Driver()
		require.NoError(t, nodeEach(t.Context(), 4, func(ctx context.Context, job *comm.Comm) error {
			f, err := mpiio.Open(ctx, job, "/lustre/data", mpiio.WriteOnly|mpiio.Create, mpiio.WithDriver(d), mpiio.WithInfo(c.hints))
			if err != nil {
				return err
			}
			assert.Subset(t, f.Info(), c.want, name)
			return f.Close(ctx)
		}))
	}
}
