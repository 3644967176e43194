package typemap

import (
	"fmt"

	"github.com/gompio/gompio/internal/datatype/layout"
)

// Unit says what a stride or displacement counts.
type Unit bool

// The units. Only Extents change with the representation.
const (
	Extents Unit = false
	Bytes   Unit = true
)

func (u Unit) prefix() string {
	if u == Bytes {
		return "h"
	}
	return ""
}

func (u Unit) size(old Shape) int64 {
	if u == Bytes {
		return 1
	}
	return old.Extent
}

// Contiguous is MPI_Type_contiguous.
func Contiguous(count int64, old *Type) (*Type, error) {
	if count < 0 {
		return nil, invalid("contiguous: count %d is negative", count)
	}
	call := func() string { return fmt.Sprintf("contiguous(%d, ", count) }
	return deriveFrom(old, count, call, func(a *arranger, old Shape) Shape {
		return a.repeat(0, count, old.Extent, old)
	})
}

// Vector is MPI_Type_vector or MPI_Type_create_hvector.
func Vector(count, blockLength, stride int64, unit Unit, old *Type) (*Type, error) {
	if count < 0 || blockLength < 0 {
		return nil, invalid("%svector: count %d or block length %d is negative", unit.prefix(), count, blockLength)
	}
	call := func() string { return fmt.Sprintf("%svector(%d, %d, %d, ", unit.prefix(), count, blockLength, stride) }
	return deriveFrom(old, count*blockLength, call, func(a *arranger, old Shape) Shape {
		if count <= 1 || blockLength == 0 {
			return a.repeat(0, count*blockLength, old.Extent, old)
		}
		return a.repeat(0, count, a.Mul(stride, unit.size(old)), a.repeat(0, blockLength, old.Extent, old))
	})
}

// Indexed is MPI_Type_indexed or MPI_Type_create_hindexed.
func Indexed(blockLengths, displacements *layout.Numbers, unit Unit, old *Type) (*Type, error) {
	n := displacements.Len()
	if err := checkBlocks(unit.prefix()+"indexed", blockLengths, n); err != nil {
		return nil, err
	}
	var count int64
	for i := range n {
		count += blockLengths.At(i)
	}
	call := func() string {
		return fmt.Sprintf("%sindexed(%s, %s, ", unit.prefix(), abridged(n, blockLengths.At), abridged(n, displacements.At))
	}
	return deriveFrom(old, count, call, func(a *arranger, old Shape) Shape {
		if least, most := blockLengths.Range(); least == most {
			return a.each(displacements, unit.size(old), a.repeat(0, least, old.Extent, old))
		}
		return a.blocks(blockLengths, displacements, unit.size(old), old)
	})
}

// IndexedBlock is MPI_Type_create_indexed_block or MPI_Type_create_hindexed_block.
func IndexedBlock(blockLength int64, displacements *layout.Numbers, unit Unit, old *Type) (*Type, error) {
	n := displacements.Len()
	if blockLength < 0 {
		return nil, invalid("%sindexed_block: block length %d is negative", unit.prefix(), blockLength)
	}
	call := func() string {
		return fmt.Sprintf("%sindexed_block(%d, %s, ", unit.prefix(), blockLength, abridged(n, displacements.At))
	}
	return deriveFrom(old, blockLength*int64(n), call, func(a *arranger, old Shape) Shape {
		return a.each(displacements, unit.size(old), a.repeat(0, min(int64(n), 1)*blockLength, old.Extent, old))
	})
}

// Struct is MPI_Type_create_struct.
func Struct(blockLengths, displacements *layout.Numbers, types []*Type) (*Type, error) {
	n := displacements.Len()
	if err := checkBlocks("struct", blockLengths, n); err != nil {
		return nil, err
	}
	if len(types) != n {
		return nil, invalid("struct: %d block lengths but %d types", n, len(types))
	}
	terms := make([]term, n)
	for i, t := range types {
		if t == nil || t.native == nil {
			return nil, invalid("struct: type %d is nil", i)
		}
		terms[i] = term{count: blockLengths.At(i), of: t}
	}
	describe := func(d *description) {
		fmt.Fprintf(d, "struct(%s, %s, ", abridged(n, func(i int) int64 { return terms[i].count }), abridged(n, displacements.At))
		d.addList(n, func(i int) { d.add(terms[i].of) })
		d.WriteString(")")
	}
	return derive(describe, terms, func(rep *Representation) (Shape, error) {
		g := group{arranger: new(arranger)}
		for i, term := range terms {
			old, err := term.of.In(rep)
			if err != nil {
				return Shape{}, err
			}
			g.add(displacements.At(i), term.count, old)
		}
		return g.result(g.shape())
	})
}

// Resized is MPI_Type_create_resized.
func Resized(old *Type, lowerBound, extent int64) (*Type, error) {
	call := func() string { return fmt.Sprintf("resized(%d, %d, ", lowerBound, extent) }
	return deriveFrom(old, 1, call, func(a *arranger, old Shape) Shape {
		return a.resized(old, lowerBound, extent)
	})
}

// Dup is MPI_Type_dup. Types are immutable, so old itself serves.
func Dup(old *Type) (*Type, error) {
	if old == nil || old.native == nil {
		return nil, invalid("dup: the old type is nil")
	}
	return old, nil
}

func checkBlocks(name string, blockLengths *layout.Numbers, displacements int) error {
	if blockLengths.Len() != displacements {
		return invalid("%s: %d block lengths but %d displacements", name, blockLengths.Len(), displacements)
	}
	least, _ := blockLengths.Range()
	for i := 0; least < 0; i++ {
		if length := blockLengths.At(i); length < 0 {
			return invalid("%s: block %d has the negative length %d", name, i, length)
		}
	}
	return nil
}
