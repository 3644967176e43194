package mpiio

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/datatype/typemap"
)

// A Datarep is a user's representation of data in a file, as for MPI_Register_datarep.
//
// Read and Write convert count basic elements between file, where they lie packed, and memory,
// where the first is element number position of the buffer's items: see [Buffer.Elements].
// They may run on any goroutine. A nil one means that the bytes need no conversion.
type Datarep struct {
	Read, Write func(ctx context.Context, memory Buffer, file []byte, position, count int64) error
	// Extent returns the size in the file of a basic type.
	Extent func(basic *datatype.Type) (int64, error)
}

// maxDatarepName is MPI_MAX_DATAREP_STRING, less the NUL.
const maxDatarepName = 127

// A converter turns elements of memory into file bytes, or back.
type converter func(ctx context.Context, m *memory, file []byte, first, count int64) error

type representation struct {
	name  string
	sizes *typemap.Representation
	// decode and encode are nil where memory holds the file's own bytes.
	decode, encode converter
	// id is the same on ranks whose representations can share a collective call.
	id int64
}

func newRepresentation(name string, sizes *typemap.Representation, decode, encode converter) *representation {
	return &representation{name, sizes, decode, encode, digest(name)<<2 | bit(decode == nil)<<1 | bit(encode == nil)}
}

var native = newRepresentation("native", typemap.Native, nil, nil)

var datareps = struct {
	sync.RWMutex
	byName map[string]*representation
}{byName: map[string]*representation{
	"":         native,
	"native":   native,
	"internal": newRepresentation("internal", typemap.Native, nil, nil),
	"external32": newRepresentation("external32", typemap.External32,
		func(_ context.Context, m *memory, file []byte, first, count int64) error {
			return m.typemap().FromExternal32(m.bytes, m.stream.Origin, file, first, count)
		},
		func(_ context.Context, m *memory, file []byte, first, count int64) error {
			return m.typemap().ToExternal32(file, m.bytes, m.stream.Origin, first, count)
		}),
}}

// RegisterDatarep makes a representation available to the views of this process, for good.
// Names match in any letter case. Goroutine ranks share one process, so register once.
func RegisterDatarep(name string, rep Datarep) error {
	return describe(callRegisterDatarep, name, -1, registerDatarep(name, rep))
}

func registerDatarep(name string, rep Datarep) error {
	switch {
	case name == "" || len(name) > maxDatarepName:
		return ErrArg.errorf("the name must have 1 to %d bytes", maxDatarepName)
	case rep.Extent == nil:
		return ErrArg.errorf("the representation has no Extent function")
	}
	datareps.Lock()
	defer datareps.Unlock()
	key := strings.ToLower(name)
	if datareps.byName[key] != nil {
		return ErrDupDatarep.errorf("the name is taken")
	}
	sizes := typemap.NewRepresentation(func(basic *typemap.Type) (int64, error) {
		return rep.Extent((*datatype.Type)(basic))
	})
	datareps.byName[key] = newRepresentation(name, sizes, userConverter(rep.Read), userConverter(rep.Write))
	return nil
}

func userConverter(convert func(context.Context, Buffer, []byte, int64, int64) error) converter {
	if convert == nil {
		return nil
	}
	return func(ctx context.Context, m *memory, file []byte, first, count int64) error {
		return convert(ctx, m.Buffer, file, first, count)
	}
}

func findDatarep(name string) (*representation, error) {
	if name == native.name {
		return native, nil
	}
	datareps.RLock()
	defer datareps.RUnlock()
	if rep := datareps.byName[strings.ToLower(name)]; rep != nil {
		return rep, nil
	}
	known := slices.Sorted(maps.Keys(datareps.byName))[1:]
	return nil, ErrUnsupportedDatarep.errorf("no data representation %q; there are %s", name, strings.Join(known, ", "))
}

// shape returns the layout that t has in a file of this representation.
func (r *representation) shape(t *datatype.Type) (*typemap.Shape, error) {
	if t == nil {
		return nil, ErrType.errorf("a datatype is missing")
	}
	shape, err := (*typemap.Type)(t).In(r.sizes)
	if err != nil && ClassOf(err) != ErrType {
		err = ErrConversion.errorf("size in %s: %w", r.name, err)
	}
	return shape, err
}
