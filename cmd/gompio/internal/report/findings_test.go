package report

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/profile"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

const testRanks = 3

// A program is one rank of a test's job. An error ends it with a panic, which fails the job.
type program struct {
	ctx  context.Context
	comm *comm.Comm
	path string
	me   int64
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func done(_ mpiio.Status, err error) { check(err) }

func zeros(n int64) mpiio.Buffer { return mpiio.Slice(make([]byte, n)) }

func (p program) with(body func(f *mpiio.File), options ...mpiio.Option) {
	f, err := mpiio.Open(p.ctx, p.comm, p.path, mpiio.ReadWrite|mpiio.Create, options...)
	check(err)
	body(f)
	check(f.Close(p.ctx))
}

func (p program) interleave(f *mpiio.File) {
	const piece = 64
	run := datatype.Must(datatype.Contiguous(piece, datatype.Byte))
	filetype := datatype.Must(datatype.Resized(run, 0, piece*testRanks))
	check(f.SetView(p.ctx, mpiio.View{Displacement: p.me * piece, Etype: datatype.Byte, Filetype: filetype}))
}

// slow delays one kind of driver call, so that the fault stands out from a busy machine's noise.
func slow(kind string, each, perMiB time.Duration) mpiio.Option {
	return mpiio.WithDriver(faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
		if op.Kind == kind {
			time.Sleep(each + perMiB*time.Duration(op.Length)/mib)
		}
		return nil
	}))
}

func record(t *testing.T, name string, body func(program)) (folder string) {
	folder, path := t.TempDir(), filepath.Join(t.TempDir(), name)
	t.Setenv(profile.Variable, folder)
	require.NoError(t, comm.RunLocal(t.Context(), testRanks, func(ctx context.Context, c *comm.Comm) error {
		body(program{ctx, c, path, int64(c.Rank())})
		return nil
	}))
	return folder
}

func reportOn(t *testing.T, body func(program)) *Report {
	r, err := Load(record(t, "data", body))
	require.NoError(t, err)
	return r
}

func ids(r *Report) (ids []string) {
	for _, f := range r.Findings {
		ids = append(ids, f.ID)
	}
	return ids
}

func choose[T comparable](faulty bool, fault, mend T) T {
	if faulty {
		return fault
	}
	return mend
}

func hinted(info mpiio.Info) func(program, bool) {
	return func(p program, faulty bool) {
		options := []mpiio.Option{slow("write", 100*time.Microsecond, 0)}
		if faulty {
			options = append(options, mpiio.WithInfo(info))
		}
		p.with(func(f *mpiio.File) {
			p.interleave(f)
			done(f.WriteAll(p.ctx, zeros(32*kib)))
		}, options...)
	}
}

// smallFiles writes and syncs 24 files, or else one.
func smallFiles(slowKind string) func(program, bool) {
	return func(p program, faulty bool) {
		for range choose(faulty, 24, 1) {
			p.path += "+"
			p.with(func(f *mpiio.File) {
				done(f.WriteOrdered(p.ctx, zeros(choose[int64](faulty, kib, 24*kib))))
				check(f.Sync(p.ctx))
			}, slow(slowKind, 10*time.Millisecond, 0))
		}
	}
}

var twins = []struct {
	id, evidence string
	run          func(p program, faulty bool)
}{
	{"small-requests", "1,536 of the 1,536", func(p program, faulty bool) {
		p.with(func(f *mpiio.File) {
			for at, size := int64(0), choose[int64](faulty, 128, 64*kib); at < 64*kib; at += size {
				done(f.WriteAt(p.ctx, p.me*64*kib+at, zeros(size)))
			}
		}, slow("write", 100*time.Microsecond, 0))
	}},
	{"small-requests", "384 of the 384", func(p program, faulty bool) {
		p.with(func(f *mpiio.File) {
			for at, size := int64(0), choose[int64](faulty, 512, 64*kib); at < 64*kib; at += size {
				done(f.WriteAt(p.ctx, p.me*64*kib+at, zeros(size)))
			}
		}, slow("write", 2*time.Millisecond, 0))
	}},
	{"use-collectives", "1,536 pieces of about 64 B", func(p program, faulty bool) {
		p.with(func(f *mpiio.File) {
			if p.interleave(f); faulty {
				done(f.Write(p.ctx, zeros(32*kib)))
			} else {
				done(f.WriteAll(p.ctx, zeros(32*kib)))
			}
		}, slow("write", 100*time.Microsecond, 0))
	}},
	{"use-collectives", "1,536 independent calls", func(p program, faulty bool) {
		p.with(func(f *mpiio.File) {
			for i := range int64(512) {
				done(f.WriteAt(p.ctx, 64*choose(faulty, i*testRanks+p.me, p.me*512+i), zeros(64)))
			}
		}, slow("write", 100*time.Microsecond, 0))
	}},
	{"sync-time", "10 syncs", func(p program, faulty bool) {
		p.with(func(f *mpiio.File) {
			for step := range 10 {
				if done(f.WriteOrdered(p.ctx, zeros(kib))); faulty || step == 9 {
					check(f.Sync(p.ctx))
				}
			}
		}, slow("sync", 20*time.Millisecond, 0))
	}},
	{"late-rank", "for rank 1 ", func(p program, faulty bool) {
		p.with(func(f *mpiio.File) {
			for range 4 {
				if faulty && p.me == 1 {
					time.Sleep(200 * time.Millisecond)
				}
				done(f.WriteAtAll(p.ctx, p.me*mib, zeros(kib)))
			}
		}, slow("write", choose(faulty, 0, 200*time.Millisecond), 0)) // Noise is a small share of slow writes.
	}},
	{"late-rank", "not always the same", func(p program, faulty bool) {
		p.with(func(f *mpiio.File) {
			for step := range choose[int64](faulty, 6, 2) {
				if faulty && p.me == step%testRanks {
					time.Sleep(100 * time.Millisecond)
				}
				done(f.WriteAtAll(p.ctx, p.me*mib, zeros(kib)))
			}
		}, slow("write", choose(faulty, 0, 200*time.Millisecond), 0))
	}},
	{"use-collectives", "1,536 independent calls", func(p program, faulty bool) {
		alone, err := p.comm.Split(p.ctx, int(p.me), 0)
		check(err)
		program{p.ctx, alone, p.path, p.me}.with(func(f *mpiio.File) {
			for i := range int64(512) {
				done(f.WriteAt(p.ctx, 64*choose(faulty, i*testRanks+p.me, p.me*512+i), zeros(64)))
			}
		}, slow("write", 100*time.Microsecond, 0))
	}},
	{"sync-time", "24 syncs", smallFiles("sync")},
	{"many-opens", "24 opens", smallFiles("open")},
	{"harmful-hint", "cb_nodes=1 left the I/O of 3 ranks", func(p program, faulty bool) {
		p.with(func(f *mpiio.File) {
			check(f.SetSize(p.ctx, 4*testRanks*mib))
			done(f.ReadAtAll(p.ctx, 4*p.me*mib, zeros(4*mib)))
		}, slow("read", 0, 10*time.Millisecond), mpiio.WithInfo(mpiio.Info{"romio_cb_read": "enable", "cb_nodes": choose(faulty, "1", "3")}))
	}},
	{"harmful-hint", "gompio_shared_windows=disable", func(p program, faulty bool) {
		p.with(func(f *mpiio.File) {
			p.interleave(f)
			done(f.WriteAll(p.ctx, zeros(8*mib)))
		}, mpiio.WithInfo(mpiio.Info{"gompio_shared_windows": choose(faulty, "disable", "enable")}))
	}},
	{"imbalance", "Rank 2 moved 7 MiB", func(p program, faulty bool) {
		p.with(func(f *mpiio.File) {
			done(f.WriteAt(p.ctx, p.me*3*mib, zeros(mib*choose(faulty, 1+p.me/2*6, 3))))
		}, slow("write", 0, 30*time.Millisecond))
	}},
	{"many-opens", "40 opens", func(p program, faulty bool) {
		for range choose(faulty, 40, 1) {
			p.with(func(f *mpiio.File) {
				for range choose(faulty, 1, 40) {
					done(f.WriteAtAll(p.ctx, p.me*kib, zeros(kib)))
				}
			}, slow("open", 5*time.Millisecond, 0))
		}
	}},
	{"harmful-hint", "romio_cb_write=disable", hinted(mpiio.Info{"romio_cb_write": "disable"})},
	{"harmful-hint", "gompio_algorithm=independent", hinted(mpiio.Info{"gompio_algorithm": "independent"})},
	{"harmful-hint", "cb_buffer_size=256", hinted(mpiio.Info{"romio_cb_write": "enable", "cb_buffer_size": "256"})},
}

func TestAFaultIsFoundAndItsMendedTwinIsNot(t *testing.T) {
	var tested []string
	for _, twin := range twins {
		tested = append(tested, twin.id)
		t.Run(twin.id, func(t *testing.T) {
			r := reportOn(t, func(p program) { twin.run(p, true) })
			require.Contains(t, ids(r), twin.id)
			found := r.Findings[slices.Index(ids(r), twin.id)]
			assert.Contains(t, found.Evidence, twin.evidence)
			assert.LessOrEqual(t, found.Gain, r.Elapsed)
			assert.NotEmpty(t, found.Change)
			assert.NotContains(t, ids(reportOn(t, func(p program) { twin.run(p, false) })), twin.id)
		})
	}
	for _, rule := range rules {
		assert.Contains(t, tested, rule.id)
	}
}

func TestAHealthyJobHasNoFindings(t *testing.T) {
	r := reportOn(t, func(p program) {
		p.with(func(f *mpiio.File) {
			for line := range choose[int64](p.me == 0, 20, 0) {
				done(f.WriteAt(p.ctx, 4*mib+80*line, zeros(80)))
			}
			p.interleave(f)
			done(f.WriteAll(p.ctx, zeros(mib)))
			check(f.Sync(p.ctx))
			done(f.ReadAtAll(p.ctx, 0, zeros(mib)))
		}, slow("close", time.Second, 0), mpiio.WithInfo(mpiio.Info{"cb_buffer_size": "16M", "cb_nodes": "2"}))
	})
	assert.Empty(t, r.Findings)
	assert.Equal(t, [2]Bytes{3 * mib, 3*mib + 1600}, [2]Bytes{r.Read, r.Written})
}

func TestARankWithMoreToReadIsNotLate(t *testing.T) {
	r := reportOn(t, func(p program) {
		p.with(func(f *mpiio.File) {
			check(f.SetSize(p.ctx, 32*mib))
			for range 4 {
				done(f.ReadAtAll(p.ctx, 8*p.me*mib, zeros(choose[int64](p.me == 1, 4*mib, kib))))
			}
		}, slow("read", 0, 40*time.Millisecond))
	})
	assert.Equal(t, []string{"imbalance"}, ids(r))
}

func TestAFileServerWantsAnAggregatorOnEachHost(t *testing.T) {
	job := reportOn(t, func(p program) {
		p.with(func(f *mpiio.File) {
			p.interleave(f)
			done(f.WriteAll(p.ctx, zeros(mib)))
		}, slow("write", 0, 50*time.Millisecond), mpiio.WithInfo(mpiio.Info{"cb_nodes": "1"}))
	}).job
	assert.NotContains(t, ids(analyse("", job, 0)), "harmful-hint", "writers to a local file take turns anyway")
	for i, rank := range job.Ranks {
		rank.Host, rank.Files[0].Remote = fmt.Sprint("host", i), true
	}
	assert.Contains(t, analyse("", job, 0).harmfulHint().Evidence, "cb_nodes=1 left the I/O of 3 ranks on 3 hosts to 1 aggregator")
}

func TestTheCostliestFindingComesFirst(t *testing.T) {
	r := reportOn(t, func(p program) {
		p.with(func(f *mpiio.File) {
			for range 10 {
				if p.me == 0 {
					time.Sleep(100 * time.Millisecond)
				}
				check(f.Sync(p.ctx))
			}
		}, slow("sync", 20*time.Millisecond, 0))
	})
	require.ElementsMatch(t, []string{"late-rank", "sync-time"}, ids(r))
	assert.GreaterOrEqual(t, r.Findings[0].Gain, r.Findings[1].Gain)
	var text strings.Builder
	require.NoError(t, r.WriteText(&text))
	assert.Regexp(t, `(?s)Where the time went.*1\. `+r.Findings[0].ID+`: about .*Evidence.*Change.*2\. `, text.String())
}
