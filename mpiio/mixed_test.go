package mpiio_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/mpiio"
)

// A mixer makes blocking, queued and independent calls in one stream, and waits in any order.
type mixer struct {
	rank
	// common draws what all ranks must do alike, and own the rest.
	common, own *rand.Rand
	// written holds what this rank's view should show.
	written []byte
}

func (m *mixer) options() (options []mpiio.Option) {
	switch m.common.IntN(4) {
	case 0:
		options = append(options, remote(ufs.New()))
	case 1:
		options = append(options, unmapped)
	case 2:
		stripe, count := int64(4096)<<m.common.IntN(5), 1+m.common.IntN(4)
		options = append(options, mpiio.WithDriver(retraited{ufs.New(), func(t *driver.Traits) {
			t.Remote, t.Latency, t.StripeSize, t.StripeCount, t.QueueDepth = true, time.Millisecond, stripe, count, 2*count
		}}))
	}
	if m.common.IntN(2) == 0 {
		options = append(options, mpiio.WithInfo(mpiio.Info{"cb_buffer_size": fmt.Sprint(1000 + m.common.IntN(90000))}))
	}
	return options
}

// start makes one call, and returns the function that waits for it and checks it.
func (m *mixer) start(write bool, at int, data []byte) func() {
	blocking, posted := m.ReadAtAll, [2]func(context.Context, int64, mpiio.Buffer) (*mpiio.Request, error){m.IReadAtAll, m.IReadAt}
	if write {
		blocking, posted[0], posted[1] = m.WriteAtAll, m.IWriteAtAll, m.IWriteAt
	}
	check := func(status mpiio.Status, err error) {
		m.NoError(err)
		known := max(min(len(data), len(m.written)-at), 0)
		m.GreaterOrEqual(status.Bytes, int64(known))
		m.Equal(string(m.written[min(at, len(m.written)):][:known]), string(data[:known]))
	}
	kind := m.common.IntN(12)
	if kind == 0 {
		check(blocking(m.ctx, int64(at), mpiio.Slice(data)))
		return func() {}
	}
	request := m.started(posted[kind/11](m.ctx, int64(at), mpiio.Slice(data)))
	if m.own.IntN(6) == 0 {
		request.Poll()
	}
	return func() { check(request.Wait(m.ctx)) }
}

func (m *mixer) phase(write bool) {
	var waits []func()
	at, scale := 0, []int{4, 300, 3000}[m.common.IntN(3)]
	for range m.common.IntN(20) {
		at += m.own.IntN(2) * m.own.IntN(scale)
		data := make([]byte, m.own.IntN(scale)*min(m.own.IntN(6), 1))
		if write && len(data) > 0 {
			for i := range data {
				data[i] = byte(m.own.Uint32())
			}
			m.written = append(m.written, make([]byte, max(at+len(data)-len(m.written), 0))...)
			copy(m.written[at:], data)
		}
		waits, at = append(waits, m.start(write, at, data)), at+len(data)
	}
	for _, i := range m.own.Perm(len(waits)) {
		waits[i]()
	}
}

func TestMixedCallsInAnyOrderOfWaits(t *testing.T) {
	for seed := range uint64(16) {
		dir, ranks := t.TempDir(), 2+int(seed/4)
		launchers[seed%4].must(t, ranks, func(ctx context.Context, c *comm.Comm) error {
			common, own := rand.New(rand.NewPCG(seed, 99)), rand.New(rand.NewPCG(seed, uint64(c.Rank())))
			for file := range 3 {
				m, path := mixer{common: common, own: own}, filepath.Join(dir, fmt.Sprint(file))
				f, err := mpiio.Open(ctx, c, path, create, m.options()...)
				if err != nil {
					return err
				}
				m.rank = rank{require.New(rankT{t, c.Rank()}), f, ctx, c, c.Rank(), path}
				piece := []int{1, 3, 8, 64, 1000, 4096, 47000}[common.IntN(7)]
				m.interleave(int64(piece))
				for phase := range 4 {
					m.phase(phase%2 == 0)
				}
				m.NoError(f.Close(ctx))
				stored, err := os.ReadFile(path)
				m.NoError(err)
				mine := make([]byte, len(m.written))
				for i := range mine {
					mine[i] = stored[(i/piece*ranks+m.me)*piece+i%piece]
				}
				m.Equal(string(m.written), string(mine), "seed %d", seed)
			}
			return nil
		})
	}
}
