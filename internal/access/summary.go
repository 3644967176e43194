package access

import "math"

// A Summary describes the file bytes of a collective access: one rank's, or those of all.
type Summary struct {
	// Ranks counts those with data. Spans adds up the distance from each one's first byte to its last.
	Ranks, Bytes, Pieces, Spans int64
	Lo, Hi                      int64
	// Grain is the log of a power of two that divides every piece's offset and length.
	Grain int
	// Unordered says that some view does not move strictly forward through the file.
	Unordered bool
	// Posted says that every rank has left its bytes where an aggregator can take them.
	Posted bool
}

// Idle is the Summary of a rank with no data.
var Idle = Summary{Lo: math.MaxInt64, Grain: 62}
