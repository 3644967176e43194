package layout

// Mark sets bit offset>>grain for every grain that the n bytes from pos cover. Their runs must
// start and end on grain boundaries. The bits are not set atomically.
func (s Stream) Mark(bits []uint64, grain int, pos, n int64) {
	var b batch
	walker{batch: &b, visit: func() bool {
		if b.periodic(grain) {
			b.markPeriodic(bits, grain)
			return true
		}
		for row := range b.rows {
			for i := range b.runsPerRow() {
				offset, length := b.run(row, i)
				setBits(bits, offset>>grain, (offset+length-1)>>grain)
			}
		}
		return true
	}}.stream(&s, pos, n)
}

// periodic reports whether the batch's bits repeat within a word.
func (b *batch) periodic(grain int) bool {
	if b.rows <= 2 || b.index != nil {
		return false
	}
	aligned := (b.stride|(b.offset+b.row.lo))&(1<<grain-1) == 0
	return aligned && b.row.hi-b.row.lo <= b.stride && b.stride>>grain <= 64
}

func (b *batch) markPeriodic(bits []uint64, grain int) {
	start := b.offset + b.row.lo
	var row [1]uint64
	for i := range b.runsPerRow() {
		offset, length := b.run(0, i)
		setBits(row[:], (offset-start)>>grain, (offset-start+length-1)>>grain)
	}
	period, pattern := uint64(b.stride>>grain), row[0]
	for filled := period; filled < 64; filled *= 2 {
		pattern |= pattern << filled
	}

	first, last := start>>grain, (b.offset+(b.rows-1)*b.stride+b.row.hi-1)>>grain
	words := bits[first>>6 : last>>6+1 : len(bits)]
	// phase is the place in the period of each word's bit 0.
	phase, step := (period-uint64(first&63)%period)%period, 64%period
	mask := ^uint64(0) << (first & 63)
	for i := range words {
		if i == len(words)-1 {
			mask &= ^uint64(0) >> (63 - last&63)
		}
		words[i] |= (pattern>>phase | pattern<<(period-phase)) & mask
		mask = ^uint64(0)
		if phase += step; phase >= period {
			phase -= period
		}
	}
}

// setBits sets bits first to last, both included.
func setBits(bits []uint64, first, last int64) {
	mask := ^uint64(0) << (first & 63)
	for i := first >> 6; i < last>>6; i++ {
		bits[i] |= mask
		mask = ^uint64(0)
	}
	bits[last>>6] |= mask & (^uint64(0) >> (63 - last&63))
}
