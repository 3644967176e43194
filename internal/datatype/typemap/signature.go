package typemap

import "iter"

// sizeIn is for types whose In has succeeded, which leaves the shapes of all their parts cached.
func (t *Type) sizeIn(rep *Representation) int64 {
	shape, err := t.In(rep)
	if err != nil {
		panic("typemap: a type is used in a representation that it does not have: " + err.Error())
	}
	return shape.Size
}

// ElementsIn returns the whole basic elements in the first bytes of t, t, t... In(rep) must have succeeded.
func (t *Type) ElementsIn(rep *Representation, bytes int64) int64 {
	if t.elements == 0 {
		return 0
	}
	size := t.sizeIn(rep)
	elements, rest := bytes/size*t.elements, bytes%size
	for _, term := range t.terms {
		termSize := term.count * term.of.sizeIn(rep)
		if rest < termSize {
			return elements + term.of.ElementsIn(rep, rest)
		}
		elements, rest = elements+term.count*term.of.elements, rest-termSize
	}
	return elements
}

// BytesOf returns the size of the first basic elements of t, t, t... In(rep) must have succeeded.
func (t *Type) BytesOf(rep *Representation, elements int64) int64 {
	if t.elements == 0 {
		return 0
	}
	bytes, rest := elements/t.elements*t.sizeIn(rep), elements%t.elements
	for _, term := range t.terms {
		termElements := term.count * term.of.elements
		if rest < termElements {
			return bytes + term.of.BytesOf(rep, rest)
		}
		bytes, rest = bytes+term.count*term.of.sizeIn(rep), rest-termElements
	}
	return bytes
}

// Stretches yields elements [first, first+count) of t, t, t... as counts of one basic type each.
func (t *Type) Stretches(first, count int64) iter.Seq2[*Type, int64] {
	return func(yield func(*Type, int64) bool) { t.eachStretch(first, count, yield) }
}

func (t *Type) eachStretch(first, count int64, yield func(*Type, int64) bool) (more bool) {
	if count == 0 {
		return true
	}
	if t.uniform != nil {
		return yield(t.uniform, count)
	}
	for skip := first % t.elements; ; {
		for _, term := range t.terms {
			elements := term.count * term.of.elements
			if skip >= elements {
				skip -= elements
				continue
			}
			n := min(count, elements-skip)
			if more = term.of.eachStretch(skip, n, yield); !more || n == count {
				return more
			}
			skip, count = 0, count-n
		}
	}
}

// record returns the smallest type whose signature, repeated, is that of t.
func (t *Type) record() *Type {
	for len(t.terms) == 1 {
		t = t.terms[0].of
	}
	return t
}
