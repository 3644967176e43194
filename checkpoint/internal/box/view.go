package box

import (
	"slices"
	"unsafe"
)

// A View says where the cells of a box lie in memory.
type View struct {
	Box
	Bytes   []byte
	First   int   // the place in Bytes of the box's first cell
	Strides []int // in bytes
	Size    int   // of one cell
}

// Dense returns the view of a box whose cells lie side by side, in C order.
func Dense(b Box, size int, bytes []byte) View {
	strides, stride := make([]int, len(b.Count)), size
	for d, count := range slices.Backward(b.Count) {
		strides[d], stride = stride, stride*count
	}
	return View{Box: b, Bytes: bytes, Strides: strides, Size: size}
}

// Offset returns the place of a cell in Bytes.
func (v View) Offset(index []int) int {
	offset := v.First
	for d, stride := range v.Strides {
		offset += (index[d] - v.Start[d]) * stride
	}
	return offset
}

// A Row is Count runs of Length bytes, each of which is contiguous in both of two views.
type Row struct {
	To, From             int // the first run's offsets
	ToStride, FromStride int
	Count, Length        int
}

// Rows visits the cells of part, which lies within both views, in C order.
func Rows(to, from View, part Box, visit func(Row)) {
	if part.Empty() {
		return
	}
	row := Row{To: to.Offset(part.Start), From: from.Offset(part.Start), Count: 1, Length: to.Size}
	d := len(part.Count) - 1
	for ; d >= 0 && (part.Count[d] == 1 || to.Strides[d] == row.Length && from.Strides[d] == row.Length); d-- {
		row.Length *= part.Count[d]
	}
	if d < 0 {
		visit(row)
		return
	}
	row.Count, row.ToStride, row.FromStride = part.Count[d], to.Strides[d], from.Strides[d]
	var descend func(outer int, row Row)
	descend = func(outer int, row Row) {
		if outer == d {
			visit(row)
			return
		}
		for range part.Count[outer] {
			descend(outer+1, row)
			row.To, row.From = row.To+to.Strides[outer], row.From+from.Strides[outer]
		}
	}
	descend(0, row)
}

// Copy copies the cells that both views have.
func Copy(to, from View) {
	Rows(to, from, to.Intersect(from.Box), func(r Row) {
		switch r.Length {
		case 1:
			copyRuns[[1]byte](to.Bytes, from.Bytes, r)
		case 2:
			copyRuns[[2]byte](to.Bytes, from.Bytes, r)
		case 4:
			copyRuns[[4]byte](to.Bytes, from.Bytes, r)
		case 8:
			copyRuns[[8]byte](to.Bytes, from.Bytes, r)
		default:
			for range r.Count {
				copy(to.Bytes[r.To:r.To+r.Length], from.Bytes[r.From:r.From+r.Length])
				r.To, r.From = r.To+r.ToStride, r.From+r.FromStride
			}
		}
	})
}

// copyRuns spares the field of a struct a call of memmove for each number.
func copyRuns[Run any](to, from []byte, r Row) {
	last := r.Count - 1
	_, _ = to[r.To+last*r.ToStride+r.Length-1], from[r.From+last*r.FromStride+r.Length-1]
	t, f := unsafe.Pointer(&to[r.To]), unsafe.Pointer(&from[r.From])
	for i := range r.Count {
		*(*Run)(unsafe.Add(t, i*r.ToStride)) = *(*Run)(unsafe.Add(f, i*r.FromStride))
	}
}
