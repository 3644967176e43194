// Compare is gompio's side of bench/checkpoints. It prints lines of "NAME SECONDS BYTES".
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"time"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
)

var (
	dir     = flag.String("dir", ".", "where to write")
	from    = flag.String("from", "", "the same folder, as the loads reach it")
	side    = flag.Int("side", 192, "of each of the three fields")
	repeats = flag.Int("repeats", 5, "of which the fastest counts")
)

func main() {
	flag.Parse()
	*from = cmp.Or(*from, *dir)
	if err := comm.Run(context.Background(), 2, run); err != nil {
		log.Fatal(err)
	}
}

// field is that of peers.py: smooth, with all its digits as a solver's, or rounded so that zstd gains much.
func field(block checkpoint.Block, k int, rounded bool) []float64 {
	data := make([]float64, block.Len())
	for i, at := range block.Cells() {
		if data[i] = math.Sin(float64(at[0]+k)/17 + float64(at[1])/23 + float64(at[2])/29); rounded {
			data[i] = math.Floor(1024*data[i]) / 1024
		}
	}
	return data
}

type timer struct {
	ctx     context.Context
	comm    *comm.Comm
	names   []string
	seconds map[string][]float64
	bytes   map[string]int64
	err     error
}

// time records the slowest rank's.
func (t *timer) time(name string, work func() error) {
	if t.err = errors.Join(t.err, t.comm.Barrier(t.ctx)); t.err != nil {
		return
	}
	start := time.Now()
	err := work()
	took := []float64{time.Since(start).Seconds()}
	if t.err = errors.Join(err, comm.Allreduce(t.ctx, t.comm, took, comm.Max)); t.seconds[name] == nil {
		t.names = append(t.names, name)
	}
	t.seconds[name] = append(t.seconds[name], took[0])
}

// remove notes the size of what a save wrote.
func (t *timer) remove(name, path string) {
	contents, err := checkpoint.Inspect(t.ctx, t.comm, path)
	t.bytes[name] = 0
	for _, array := range contents.Arrays {
		t.bytes[name] += array.Bytes
	}
	if t.err = errors.Join(t.err, err); t.comm.Rank() == 0 {
		t.err = errors.Join(t.err, os.RemoveAll(path))
	}
}

func (t *timer) saveAndLoad(name, base string, set checkpoint.Set, level int, between func()) {
	t.time(name+"-save", func() error { return checkpoint.SaveSet(t.ctx, t.comm, *dir+base+name, set, checkpoint.Zstd(level)) })
	between()
	t.time(name+"-load", func() error { return checkpoint.LoadSet(t.ctx, t.comm, *from+base+name, set) })
	t.remove(name+"-save", *dir+base+name)
}

func run(ctx context.Context, c *comm.Comm) error {
	block, tall := checkpoint.Decompose(c, []int{*side, *side, *side}, 0), checkpoint.Decompose(c, []int{3 * *side, *side, *side}, 0)
	all, fields, copies, set, rounded := field(tall, 0, false), make([][]float64, 3), make([][]float64, 3), checkpoint.Set{}, checkpoint.Set{}
	for k := range fields {
		fields[k], copies[k] = field(block, k, false), field(block, k, false)
		set[fmt.Sprint("field", k)] = checkpoint.Array(block, &fields[k])
		rounded[fmt.Sprint("field", k)] = checkpoint.Array(block, new(field(block, k, true)))
	}
	t := &timer{ctx: ctx, comm: c, seconds: map[string][]float64{}, bytes: map[string]int64{}}
	for i := range *repeats {
		base := fmt.Sprint("/gompio-", i)
		path := *dir + base
		t.time("npy-save", func() error { _, err := checkpoint.Save(ctx, c, path+".npy", tall, all); return err })
		t.time("npy-load", func() error { _, err := checkpoint.Load(ctx, c, *from+base+".npy", tall, all); return err })
		t.remove("npy-save", path+".npy")
		clearOne := func() { clear(fields[i%3]) }
		t.saveAndLoad("set", base, set, 0, clearOne)
		t.saveAndLoad("set-zstd", base, set, 1, clearOne)
		t.saveAndLoad("set-zstd-rounded", base, rounded, 1, func() {})
		if t.err == nil && !slices.EqualFunc(fields, copies, slices.Equal) {
			return errors.New("the loaded fields are not the saved ones")
		}
		t.time("copy", func() error {
			for k := range fields {
				copy(copies[k], fields[k])
			}
			return nil
		})
		store := checkpoint.NewStore(c, path)
		t.time("pause", func() error { return store.StartSave(ctx, 0, set) })
		t.err = errors.Join(t.err, store.Wait(ctx))
		t.remove("pause", store.Path(0))
	}
	for _, name := range t.names {
		if c.Rank() == 0 && t.err == nil {
			fmt.Println(name, slices.Min(t.seconds[name]), t.bytes[name])
		}
	}
	return t.err
}
