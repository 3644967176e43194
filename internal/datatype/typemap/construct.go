package typemap

import (
	"fmt"
	"slices"
	"strings"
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

func (u Unit) size(old *Shape) int64 {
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
	return deriveFrom(old, count, fmt.Sprintf("contiguous(%d, ", count), func(a *arranger, old *Shape) *Shape {
		return a.repeat(count, old.Extent, old)
	})
}

// Vector is MPI_Type_vector or MPI_Type_create_hvector.
func Vector(count, blockLength, stride int64, unit Unit, old *Type) (*Type, error) {
	if count < 0 || blockLength < 0 {
		return nil, invalid("%svector: count %d or block length %d is negative", unit.prefix(), count, blockLength)
	}
	call := fmt.Sprintf("%svector(%d, %d, %d, ", unit.prefix(), count, blockLength, stride)
	return deriveFrom(old, count*blockLength, call, func(a *arranger, old *Shape) *Shape {
		if count <= 1 || blockLength == 0 {
			return a.repeat(count*blockLength, old.Extent, old)
		}
		return a.repeat(count, a.Mul(stride, unit.size(old)), a.repeat(blockLength, old.Extent, old))
	})
}

// Indexed is MPI_Type_indexed or MPI_Type_create_hindexed.
func Indexed(blockLengths, displacements []int64, unit Unit, old *Type) (*Type, error) {
	name := unit.prefix() + "indexed"
	if err := checkBlocks(name, blockLengths, displacements); err != nil {
		return nil, err
	}
	blockLengths, displacements = slices.Clone(blockLengths), slices.Clone(displacements)
	var count int64
	for _, length := range blockLengths {
		count += length
	}
	call := fmt.Sprintf("%s(%s, %s, ", name, abridged(blockLengths), abridged(displacements))
	return deriveFrom(old, count, call, func(a *arranger, old *Shape) *Shape {
		g := group{arranger: a}
		g.builder.Grow(len(displacements))
		for i, length := range blockLengths {
			if length > 0 {
				g.add(a.Mul(displacements[i], unit.size(old)), length, old.Extent, old)
			}
		}
		return g.shape()
	})
}

// IndexedBlock is MPI_Type_create_indexed_block or MPI_Type_create_hindexed_block.
func IndexedBlock(blockLength int64, displacements []int64, unit Unit, old *Type) (*Type, error) {
	name := unit.prefix() + "indexed_block"
	if blockLength < 0 {
		return nil, invalid("%s: block length %d is negative", name, blockLength)
	}
	call := fmt.Sprintf("%s(%d, %s, ", name, blockLength, abridged(displacements))
	displacements = slices.Clone(displacements)
	return deriveFrom(old, blockLength*int64(len(displacements)), call, func(a *arranger, old *Shape) *Shape {
		g := group{arranger: a}
		if blockLength > 0 {
			g.builder.Grow(len(displacements))
			for _, displacement := range displacements {
				g.add(a.Mul(displacement, unit.size(old)), blockLength, old.Extent, old)
			}
		}
		return g.shape()
	})
}

// Struct is MPI_Type_create_struct.
func Struct(blockLengths, displacements []int64, types []*Type) (*Type, error) {
	if err := checkBlocks("struct", blockLengths, displacements); err != nil {
		return nil, err
	}
	if len(types) != len(blockLengths) {
		return nil, invalid("struct: %d block lengths but %d types", len(blockLengths), len(types))
	}
	terms := make([]term, len(types))
	for i, t := range types {
		if t == nil || t.native == nil {
			return nil, invalid("struct: type %d is nil", i)
		}
		terms[i] = term{blockLengths[i], t}
	}
	displacements = slices.Clone(displacements)
	call := fmt.Sprintf("struct(%s, %s, %s)", abridged(blockLengths), abridged(displacements), abridged(types))
	return derive(call, terms, func(rep *Representation) (*Shape, error) {
		g := group{arranger: new(arranger)}
		for i, term := range terms {
			old, err := term.of.In(rep)
			if err != nil {
				return nil, err
			}
			g.add(displacements[i], term.count, old.Extent, old)
		}
		return g.result(g.shape())
	})
}

// Resized is MPI_Type_create_resized.
func Resized(old *Type, lowerBound, extent int64) (*Type, error) {
	return deriveFrom(old, 1, fmt.Sprintf("resized(%d, %d, ", lowerBound, extent), func(a *arranger, old *Shape) *Shape {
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

func checkBlocks(name string, blockLengths, displacements []int64) error {
	if len(blockLengths) != len(displacements) {
		return invalid("%s: %d block lengths but %d displacements", name, len(blockLengths), len(displacements))
	}
	if i := slices.IndexFunc(blockLengths, func(length int64) bool { return length < 0 }); i >= 0 {
		return invalid("%s: block %d has the negative length %d", name, i, blockLengths[i])
	}
	return nil
}

func abridged[T int64 | *Type](list []T) string {
	const shown = 6
	if len(list) <= shown {
		return fmt.Sprint(list)
	}
	return fmt.Sprintf("%s and %d more]", strings.TrimSuffix(fmt.Sprint(list[:shown]), "]"), len(list)-shown)
}
