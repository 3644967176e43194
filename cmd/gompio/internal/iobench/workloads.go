package iobench

import "github.com/gompio/gompio/datatype"

const (
	wordBytes = 8
	mibWords  = 1 << 17
	ghost     = -7

	block3dWidth = 128 // words along the axis that the ranks share
)

// access is the family of calls that a workload makes.
type access int

const (
	collective access = iota
	independent
	ordered
	shared
	posix
)

// A job is one rank's part of a workload. Every word of data holds its own index in the file.
type job struct {
	access            access
	datarep           string
	filetype, memtype *datatype.Type
	displacement      int64
	count             int64 // memtype items per call
	calls             int64 // calls per open; each takes the next part of words
	opens             int   // open-to-close cycles per timing
	fileWords         int64
	words             []int64 // ghost cells included
}

// A place is what a rank needs to know to make its job.
type place struct{ rank, ranks, scale int64 }

type workload struct {
	name string
	make func(place) job
}

var workloads = []workload{
	{"posix", func(p place) job { return p.slabs(256).through(posix) }},
	{"contig", func(p place) job { return p.slabs(256) }},
	{"block3d", place.block3d},
	{"cyclic8", func(p place) job { return p.cyclic(32, 1) }},
	{"cyclic1k", func(p place) job { return p.cyclic(256, 128) }},
	{"cyclic47k", func(p place) job { return p.cyclic(256, 47008/wordBytes) }},
	{"irregular", place.irregular},
	{"indep64", func(p place) job { return p.cyclic(32, 8).through(independent) }},
	{"external32", func(p place) job { return p.slabs(128).represented("external32") }},
	{"smallcoll", func(p place) job { return p.records(4000, 128, collective) }},
	{"ordered", func(p place) job { return p.records(4000, 16, ordered) }},
	{"shared", func(p place) job { return p.records(10000, 16, shared) }},
	{"openclose", func(p place) job { return p.records(1, 16, collective).reopened(200) }},
}

func newJob(words, fileWords int64) job {
	return job{
		datarep: "native", filetype: datatype.Int64, memtype: datatype.Int64,
		count: words, calls: 1, opens: 1, fileWords: fileWords, words: make([]int64, words),
	}
}

func (j job) through(a access) job           { j.access = a; return j }
func (j job) represented(datarep string) job { j.datarep = datarep; return j }
func (j job) reopened(times int) job         { j.opens = times; return j }

// slabs gives each rank one contiguous slab.
func (p place) slabs(mib int64) job {
	words := mib * p.scale * mibWords / p.ranks
	j := p.dealt(1, words)
	j.displacement = p.rank * words * wordBytes
	return j
}

// dealt holds this rank's pieces of a file whose pieces go to the ranks in turn.
func (p place) dealt(pieces, piece int64) job {
	j := newJob(pieces*piece, pieces*piece*p.ranks)
	for n := range pieces {
		for i := range piece {
			j.words[n*piece+i] = (n*p.ranks+p.rank)*piece + i
		}
	}
	return j
}

// cyclic moves all of a rank's pieces in one call.
func (p place) cyclic(mib, piece int64) job {
	pieces := mib * p.scale * mibWords / p.ranks / piece
	j := p.dealt(pieces, piece)
	j.filetype = datatype.Must(datatype.Vector(pieces, piece, piece*p.ranks, datatype.Int64))
	j.displacement = p.rank * piece * wordBytes
	return j
}

// records moves one piece per call.
func (p place) records(calls, piece int64, a access) job {
	calls *= p.scale
	j := p.dealt(calls, piece)
	j.access, j.calls, j.count = a, calls, piece
	if a == collective {
		run := datatype.Must(datatype.Contiguous(piece, datatype.Int64))
		j.filetype = datatype.Must(datatype.Resized(run, 0, piece*p.ranks*wordBytes))
		j.displacement = p.rank * piece * wordBytes
	}
	return j
}

// block3d is a 3-D array cut along its fastest axis, with two ghost layers in memory.
func (p place) block3d() job {
	global := []int64{512 * p.scale, 512, block3dWidth / p.ranks * p.ranks}
	local := []int64{global[0], global[1], global[2] / p.ranks}
	padded := []int64{local[0] + 4, local[1] + 4, local[2] + 4}
	start := []int64{0, 0, p.rank * local[2]}
	j := newJob(padded[0]*padded[1]*padded[2], global[0]*global[1]*global[2])
	j.filetype = datatype.Must(datatype.Subarray(global, local, start, datatype.OrderC, datatype.Int64))
	j.memtype = datatype.Must(datatype.Subarray(padded, local, []int64{2, 2, 2}, datatype.OrderC, datatype.Int64))
	j.count = 1
	fillWithGhosts(j.words)
	for x := range local[0] {
		for y := range local[1] {
			row := j.words[((x+2)*padded[1]+y+2)*padded[2]+2:]
			for z := range local[2] {
				row[z] = (x*global[1]+y)*global[2] + start[2] + z
			}
		}
	}
	return j
}

// irregular sends runs of 1 to 16 words to pseudo-random ranks, as in an unstructured mesh.
func (p place) irregular() job {
	total := 64 * p.scale * mibWords
	j := newJob(total, total)
	j.words = j.words[:0]
	var lengths, offsets []int64
	state := uint64(1)
	for next := int64(0); next < total; {
		state = state*6364136223846793005 + 1442695040888963407
		at, length := next, min(1+int64(state>>60), total-next)
		next += length
		if int64(state>>33)%p.ranks != p.rank {
			continue
		}
		lengths, offsets = append(lengths, length), append(offsets, at*wordBytes)
		for i := range length {
			j.words = append(j.words, at+i)
		}
	}
	j.filetype = datatype.Must(datatype.HIndexed(lengths, offsets, datatype.Int64))
	j.count = int64(len(j.words))
	return j
}

func fillWithGhosts(words []int64) {
	for i := range words {
		words[i] = ghost
	}
}
