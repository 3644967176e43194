package typemap

import (
	"iter"
	"sort"
)

// shape is for types whose In has succeeded, which leaves the shapes of all their parts cached.
func (t *Type) shape(rep *Representation) *Shape {
	shape, err := t.In(rep)
	if err != nil {
		panic("typemap: a type is used in a representation that it does not have: " + err.Error())
	}
	return shape
}

// ElementsIn returns the whole basic elements in the first bytes of t, t, t... In(rep) must have succeeded.
func (t *Type) ElementsIn(rep *Representation, bytes int64) (elements int64) {
	for t = t.record(); t.elements > 0; {
		shape := t.shape(rep)
		elements, bytes = elements+bytes/shape.Size*t.elements, bytes%shape.Size
		if bytes == 0 || t.terms == nil {
			break
		}
		i := sort.Search(len(t.terms)-1, func(i int) bool { return shape.termStarts[i+1] > bytes })
		t, elements, bytes = t.terms[i].of, elements+t.terms[i].first, bytes-shape.termStarts[i]
	}
	return elements
}

// BytesOf returns the size of the first basic elements of t, t, t... In(rep) must have succeeded.
func (t *Type) BytesOf(rep *Representation, elements int64) (bytes int64) {
	for t = t.record(); t.elements > 0; {
		shape := t.shape(rep)
		bytes, elements = bytes+elements/t.elements*shape.Size, elements%t.elements
		if elements == 0 {
			break
		}
		i := t.termOf(elements)
		t, bytes, elements = t.terms[i].of, bytes+shape.termStarts[i], elements-t.terms[i].first
	}
	return bytes
}

// termOf returns the index of the term that holds a basic element.
func (t *Type) termOf(element int64) int {
	return sort.Search(len(t.terms)-1, func(i int) bool { return t.terms[i+1].first > element })
}

// Stretches yields elements [first, first+count) of t, t, t... as counts of one basic type each.
func (t *Type) Stretches(first, count int64) iter.Seq2[*Type, int64] {
	return func(yield func(*Type, int64) bool) { t.record().eachStretch(first, count, yield) }
}

func (t *Type) eachStretch(first, count int64, yield func(*Type, int64) bool) (more bool) {
	if count == 0 {
		return true
	}
	if t.uniform != nil {
		return yield(t.uniform, count)
	}
	i := t.termOf(first % t.elements)
	for skip := first%t.elements - t.terms[i].first; ; skip = 0 {
		term := &t.terms[i]
		n := min(count, term.count*term.of.elements-skip)
		if more = term.of.eachStretch(skip, n, yield); !more || n == count {
			return more
		}
		if i, count = i+1, count-n; i == len(t.terms) {
			i = 0
		}
	}
}

// record returns the smallest type whose signature, repeated, is that of t. Like the type of any
// term, it is basic or has several terms, unless it is empty.
func (t *Type) record() *Type {
	if len(t.terms) == 1 {
		return t.terms[0].of
	}
	return t
}
