package datatype

import (
	"github.com/gompio/gompio/internal/datatype/layout"
	"github.com/gompio/gompio/internal/datatype/typemap"
)

// Contiguous returns count instances of old, one extent apart (MPI_Type_contiguous).
func Contiguous(count int64, old *Type) (*Type, error) {
	return wrap(typemap.Contiguous(count, old.inner()))
}

// Vector returns count blocks of blockLength instances of old. The blocks start stride extents
// apart (MPI_Type_vector).
func Vector(count, blockLength, stride int64, old *Type) (*Type, error) {
	return wrap(typemap.Vector(count, blockLength, stride, typemap.Extents, old.inner()))
}

// HVector is [Vector] with the stride in bytes (MPI_Type_create_hvector).
func HVector(count, blockLength, stride int64, old *Type) (*Type, error) {
	return wrap(typemap.Vector(count, blockLength, stride, typemap.Bytes, old.inner()))
}

// Indexed returns blocks of old with the given lengths, at displacements counted in extents of
// old (MPI_Type_indexed).
func Indexed(blockLengths, displacements []int64, old *Type) (*Type, error) {
	return wrap(typemap.Indexed(layout.NewNumbers(blockLengths), layout.NewNumbers(displacements), typemap.Extents, old.inner()))
}

// HIndexed is [Indexed] with the displacements in bytes (MPI_Type_create_hindexed).
func HIndexed(blockLengths, displacements []int64, old *Type) (*Type, error) {
	return wrap(typemap.Indexed(layout.NewNumbers(blockLengths), layout.NewNumbers(displacements), typemap.Bytes, old.inner()))
}

// IndexedBlock is [Indexed] with one length for all blocks (MPI_Type_create_indexed_block).
func IndexedBlock(blockLength int64, displacements []int64, old *Type) (*Type, error) {
	return wrap(typemap.IndexedBlock(blockLength, layout.NewNumbers(displacements), typemap.Extents, old.inner()))
}

// HIndexedBlock is [IndexedBlock] with the displacements in bytes (MPI_Type_create_hindexed_block).
func HIndexedBlock(blockLength int64, displacements []int64, old *Type) (*Type, error) {
	return wrap(typemap.IndexedBlock(blockLength, layout.NewNumbers(displacements), typemap.Bytes, old.inner()))
}

// Struct is [HIndexed] with a type for each block (MPI_Type_create_struct). For a Go struct, use [Of].
func Struct(blockLengths, displacements []int64, types []*Type) (*Type, error) {
	inner := make([]*typemap.Type, len(types))
	for i, t := range types {
		inner[i] = t.inner()
	}
	return wrap(typemap.Struct(layout.NewNumbers(blockLengths), layout.NewNumbers(displacements), inner))
}

// Resized returns old with another lower bound and extent, in bytes (MPI_Type_create_resized).
// The extent may be zero or negative.
func Resized(old *Type, lowerBound, extent int64) (*Type, error) {
	return wrap(typemap.Resized(old.inner(), lowerBound, extent))
}

// Dup returns a type equal to old (MPI_Type_dup). Types are immutable, so only ported code needs it.
func Dup(old *Type) (*Type, error) { return wrap(typemap.Dup(old.inner())) }
