package layout

import (
	"errors"
	"math"
	"math/bits"
)

// ErrOverflow reports a size, offset or extent that does not fit in an int64.
var ErrOverflow = errors.New("size or offset overflows 64 bits")

// Checked does int64 arithmetic and remembers whether any of it overflowed.
// A result that overflows is the nearest int64. The zero value is ready to use.
type Checked struct{ overflowed bool }

// Err returns ErrOverflow if any operation overflowed.
func (c *Checked) Err() error {
	if c.overflowed {
		return ErrOverflow
	}
	return nil
}

// Add returns a+b.
func (c *Checked) Add(a, b int64) int64 {
	sum := a + b
	if (a^sum)&(b^sum) < 0 {
		return c.saturate(a)
	}
	return sum
}

// Sub returns a-b.
func (c *Checked) Sub(a, b int64) int64 {
	difference := a - b
	if (a^b)&(a^difference) < 0 {
		return c.saturate(a)
	}
	return difference
}

// Mul returns a*b.
func (c *Checked) Mul(a, b int64) int64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	if int64(high)-(a>>63)&b-(b>>63)&a != int64(low)>>63 {
		return c.saturate(a ^ b)
	}
	return int64(low)
}

func (c *Checked) saturate(sign int64) int64 {
	c.overflowed = true
	return math.MaxInt64 ^ sign>>63
}
