package typeexpr

import (
	"fmt"

	"github.com/gompio/gompio/datatype"
)

// Build makes the engine's datatype for t.
func Build(t *Type) (*datatype.Type, error) {
	if t.Predefined() {
		named, ok := datatype.Named(t.Name)
		if !ok {
			return nil, fmt.Errorf("%q is not a predefined datatype", t.Name)
		}
		return named, nil
	}
	if t.Name == "struct" {
		return buildStruct(t)
	}
	old, err := Build(t.Old)
	if err != nil {
		return nil, err
	}
	return derive(t, old)
}

func buildStruct(t *Type) (_ *datatype.Type, err error) {
	members := make([]*datatype.Type, len(t.Members))
	for i, member := range t.Members {
		if members[i], err = Build(member); err != nil {
			return nil, err
		}
	}
	return datatype.Struct(t.Lengths, t.Displacements, members)
}

func derive(t *Type, old *datatype.Type) (*datatype.Type, error) {
	order := datatype.OrderC
	if t.Fortran {
		order = datatype.OrderFortran
	}
	switch t.Name {
	case "contiguous":
		return datatype.Contiguous(t.Count, old)
	case "vector":
		return datatype.Vector(t.Count, t.Length, t.Stride, old)
	case "hvector":
		return datatype.HVector(t.Count, t.Length, t.Stride, old)
	case "indexed":
		return datatype.Indexed(t.Lengths, t.Displacements, old)
	case "hindexed":
		return datatype.HIndexed(t.Lengths, t.Displacements, old)
	case "indexed_block":
		return datatype.IndexedBlock(t.Length, t.Displacements, old)
	case "hindexed_block":
		return datatype.HIndexedBlock(t.Length, t.Displacements, old)
	case "subarray":
		return datatype.Subarray(t.Sizes, t.Subsizes, t.Starts, order, old)
	case "darray":
		return datatype.Darray(int(t.Ranks), int(t.Rank), dimensions(t), order, old)
	case "resized":
		return datatype.Resized(old, t.LowerBound, t.Extent)
	}
	return datatype.Dup(old)
}

var distributions = map[string]datatype.Distribution{
	"block": datatype.DistributeBlock, "cyclic": datatype.DistributeCyclic, "none": datatype.DistributeNone,
}

func dimensions(t *Type) []datatype.Dimension {
	dims := make([]datatype.Dimension, len(t.Sizes))
	for i, d := range t.Distributions {
		dims[i] = datatype.Dimension{Size: t.Sizes[i], Distribution: distributions[d.Name], Block: d.Block, Ranks: int(t.Grid[i])}
	}
	return dims
}
