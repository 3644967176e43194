package fcoll

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/datatype/layout"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomJob(r *rand.Rand) *job {
	ranks := pick(r, 1+r.IntN(6), 1+r.IntN(12), 40)
	j, nodes := &job{}, 1+r.IntN(ranks)
	for range ranks {
		j.nodes = append(j.nodes, r.IntN(nodes))
	}
	j.traits = pick(r,
		driver.Traits{},
		network(driver.Traits{Alignment: pick[int64](r, 0, 24, 512), QueueDepth: r.IntN(5)}),
		striped(pick[int64](r, 10, 64, 1024), 1+r.IntN(6)))
	j.hints = access.Aggregation{
		Window: pick[int64](r, 0, 100, 256, 1000, 4096), Aggregators: pick(r, 0, 1+r.IntN(ranks)), Private: r.IntN(8) == 0,
	}
	return j
}

// randomOffsets deals runs of a range to ranks: in turn or by chance, with holes and overlaps.
func randomOffsets(r *rand.Rand, ranks int) [][]int64 {
	offsets := make([][]int64, ranks)
	grain, longest := pick[int64](r, 1, 1, 2, 4, 8, 16, 64, 128), pick[int64](r, 1, 1, 3, 40)
	inTurn, holes, overlaps, jumps := r.IntN(2) == 0, r.IntN(2) == 0, r.IntN(3) == 0, r.IntN(6) == 0
	at := grain * r.Int64N(5000/grain)
	for run, left := 0, 1+r.Int64N(6000); left > 0; run++ {
		length, owners := grain*(1+r.Int64N(longest)), []int{r.IntN(ranks)}
		if inTurn {
			owners[0] = run % ranks
		}
		if overlaps {
			owners = r.Perm(ranks)[:1+r.IntN(min(ranks, 3))]
		}
		if holes && r.IntN(4) == 0 {
			owners = nil
		}
		for _, owner := range owners {
			for i := range length {
				offsets[owner] = append(offsets[owner], at+i)
			}
		}
		if at, left = at+length, left-length; jumps && r.Int64N(2000) < length {
			at += 40 * kib
		}
	}
	return offsets
}

// A trial is one access, and the file before it.
type trial struct {
	write   bool
	offsets [][]int64
	spacing int64 // of the bytes in memory
	before  []byte
	failAt  int64
}

const untouched = 0xFF

func randomTrial(r *rand.Rand, ranks int) trial {
	c := trial{write: r.IntN(2) == 0, offsets: randomOffsets(r, ranks), spacing: pick[int64](r, 1, 1, 2)}
	end := 1 + slices.Max(append(slices.Concat(c.offsets...), 0))
	c.before = make([]byte, pick(r, end, end, r.Int64N(end)))
	for i := range c.before {
		c.before[i] = byte(i % 251)
	}
	if r.IntN(6) == 0 {
		c.failAt = r.Int64N(end)
	}
	return c
}

func written(rank int, offset int64) byte { return byte((int64(rank)*37 + offset*3 + 1) % 241) }

func (c *trial) transfer(rank int) access.Transfer {
	offsets := c.offsets[rank]
	t := transferOf(c.write, offsets, slices.Repeat([]byte{untouched}, len(offsets)*int(c.spacing)))
	t.Memory = layout.Stream{Tile: layout.Element(1), Extent: c.spacing}
	for i := 0; c.write && i < len(offsets); i++ {
		t.Buffer[int64(i)*c.spacing] = written(rank, offsets[i])
	}
	return t
}

// checkRead wants the file's bytes up to its end or the failure, and no other change to the buffer.
func (c *trial) checkRead(t *testing.T, rank int, buffer []byte, reached int64) {
	want, end := slices.Repeat([]byte{untouched}, len(buffer)), min(int64(len(c.before)), cmp.Or(c.failAt, never))
	wantReached := int64(never)
	for i, offset := range c.offsets[rank] {
		if offset < end {
			want[int64(i)*c.spacing] = c.before[offset]
		} else {
			wantReached = min(wantReached, offset)
		}
	}
	assert.Equal(t, want, buffer)
	assert.Equal(t, wantReached, reached)
}

// checkWrite wants each byte from one of its writers, unless it has none or lies past the failure.
func (c *trial) checkWrite(t *testing.T, file []byte, reached int64) {
	writers, wantReached := map[int64][]byte{}, int64(never)
	for rank, offsets := range c.offsets {
		for _, offset := range offsets {
			if offset >= cmp.Or(c.failAt, never) {
				wantReached = min(wantReached, offset)
			} else {
				writers[offset] = append(writers[offset], written(rank, offset))
			}
		}
	}
	assert.Equal(t, wantReached, reached)
	want := slices.Clone(c.before)
	for offset, values := range writers {
		want = append(want, make([]byte, max(int(offset)+1-len(want), 0))...)
		if want[offset] = values[0]; offset < int64(len(file)) && slices.Contains(values, file[offset]) {
			want[offset] = file[offset]
		}
	}
	assert.True(t, slices.Equal(want, file), "the file differs from the model")
}

func TestAgainstAByteModel(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			j := randomJob(random)
			trials := make([]trial, 4)
			for i := range trials {
				trials[i] = randomTrial(random, len(j.nodes))
			}
			j.run(t, func(r *rank) error {
				for _, c := range trials {
					if err := c.run(t, r); err != nil {
						return err
					}
				}
				return nil
			})
		})
	}
}

func (c *trial) run(t *testing.T, r *rank) error {
	if r.me == 0 {
		r.file, r.failAt, r.requests = slices.Clone(c.before), c.failAt, nil
	}
	transfer := c.transfer(r.me)
	result, err := r.exchange(transfer)
	least := []int64{-result.Reached}
	if err = cmp.Or(err, r.group.Allreduce(r.ctx, least, 0)); err != nil {
		return err
	}
	if c.failAt == 0 {
		assert.NoError(t, result.Err)
	}
	if !c.write {
		c.checkRead(t, r.me, transfer.Buffer, result.Reached)
	} else if r.me == 0 {
		c.checkWrite(t, r.file, -least[0])
		checkOneWriterPerStripe(t, r.job)
	}
	return nil
}

func checkOneWriterPerStripe(t *testing.T, j *job) {
	writer, size := map[int64]int{}, j.traits.StripeSize
	for _, r := range j.requests {
		for offset := r.lo; size > 0 && offset < r.hi; offset += size - offset%size {
			if other, taken := writer[offset/size]; taken && other != r.rank {
				t.Errorf("ranks %d and %d write stripe %d", other, r.rank, offset/size)
			}
			writer[offset/size] = r.rank
		}
	}
}
