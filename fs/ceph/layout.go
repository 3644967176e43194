package ceph

import (
	"fmt"
	"strconv"
)

const (
	// unitStep divides every stripe unit.
	unitStep = 64 << 10
	// maxUnit keeps a write of one object below what an object server takes by default.
	maxUnit  = 64 << 20
	maxCount = 1 << 16
)

// A layout deals a file's stripe units to stripeCount objects in turn, until those are full.
type layout struct{ stripeUnit, stripeCount, objectSize int64 }

// layoutFormat starts the attribute. The pool follows, and stays as it is when left out.
const layoutFormat = "stripe_unit=%d stripe_count=%d object_size=%d"

func (l layout) String() string {
	return fmt.Sprintf(layoutFormat, l.stripeUnit, l.stripeCount, l.objectSize)
}

func parseLayout(text string) (l layout, err error) {
	_, err = fmt.Sscanf(text, layoutFormat, &l.stripeUnit, &l.stripeCount, &l.objectSize)
	if err != nil || min(l.stripeUnit, l.stripeCount, l.objectSize) <= 0 || max(l.stripeUnit, l.stripeCount, l.objectSize) >= 1<<32 {
		return layout{}, fmt.Errorf("%q is no CephFS layout", text)
	}
	return l, nil
}

// withHints applies striping_unit and striping_factor, and says what it could not take as given.
// Objects keep at least their size, since many small ones are slow.
func (l layout) withHints(hints map[string]string) (_ layout, complaints []string) {
	number := func(key string, absent, most int64) int64 {
		text, given := hints[key]
		value, err := strconv.ParseInt(text, 10, 64)
		if given && (err != nil || value < 0 || value > most) {
			complaints = append(complaints, fmt.Sprintf("%s=%s is not from 1 to %d, and is ignored", key, text, most))
		} else if value > 0 {
			return value
		}
		return absent
	}
	unit := number("striping_unit", l.stripeUnit, maxUnit)
	l.stripeCount = number("striping_factor", l.stripeCount, maxCount)
	if l.stripeUnit = roundUp(unit, unitStep); l.stripeUnit != unit {
		complaints = append(complaints, fmt.Sprintf("striping_unit=%d is rounded up to a multiple of 64 KiB", unit))
	}
	l.objectSize = roundUp(l.objectSize, l.stripeUnit)
	return l, complaints
}

func roundUp(n, step int64) int64 { return (n + step - 1) / step * step }
