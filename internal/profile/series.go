package profile

import "math/bits"

// Steps is the most that a Series has.
const Steps = 64

// add spreads an amount evenly over [lo, hi) of one row.
func (s *Series[Rows]) add(row int, lo, hi, amount int64) {
	for s.Step = max(s.Step, 1); (hi-1)/Steps >= s.Step; {
		s.coarsen()
	}
	shift := bits.TrailingZeros64(uint64(s.Step))
	first, last := lo>>shift, max(hi-1, lo)>>shift
	for int64(len(s.Rows[row])) <= last {
		s.Rows[row] = append(s.Rows[row], 0)
	}
	for i := first; i < last; i++ {
		edge := (i + 1) << shift
		part := int64(float64(amount) * float64(edge-lo) / float64(hi-lo))
		s.Rows[row][i] += part
		amount, lo = amount-part, edge
	}
	s.Rows[row][last] += amount
}

// coarsen joins the steps in pairs.
func (s *Series[Rows]) coarsen() {
	s.Step *= 2
	for row := range len(s.Rows) {
		old := s.Rows[row]
		for i, amount := range old {
			old[i] = 0
			old[i/2] += amount
		}
		s.Rows[row] = old[:(len(old)+1)/2]
	}
}

// longest returns the number of steps in use.
func (s *Series[Rows]) longest() (n int) {
	for row := range len(s.Rows) {
		n = max(n, len(s.Rows[row]))
	}
	return n
}

func (s *Series[Rows]) valid() bool {
	n := s.longest()
	return n == 0 || n <= Steps && s.Step > 0 && s.Step&(s.Step-1) == 0 && s.Step <= 1<<63/Steps
}
