package zarr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/checkpoint/internal/errs"
)

const (
	// MaxChunk is the most bytes in a decoded chunk, and MaxChunks the most chunks in a shard.
	MaxChunk   = 2 << 30
	MaxChunks  = 1 << 24
	maxNesting = 4
)

// An Array is the metadata of an array. Each of its files is called a shard here, even one that is
// a lone chunk with no index.
type Array struct {
	Shape        []int
	Type         Type
	Dimensions   []string
	Shard, Chunk []int
	Codecs       Codecs
	// Inner is set where a chunk's codecs give a shard in turn, and describes that.
	Inner *Array
	// Fill is the value of the cells of an absent chunk.
	Fill []byte

	indexed, indexFirst bool
	indexCodecs         Codecs
	separator           string
	v2Keys              bool
}

// NewArray returns an array as gompio writes it: in one shard, with a checksum on every chunk.
// A zstd level of 0 means no compression.
func NewArray(t Type, shape, chunk []int, dimensions []string, level int) Array {
	checked := Codecs{word: t.wordSize(), steps: []string{crcCodec}}
	a := Array{Shape: shape, Type: t, Dimensions: dimensions, Chunk: chunk, Shard: make([]int, len(shape)), Codecs: checked,
		indexed: true, indexCodecs: Codecs{word: 8, steps: checked.steps}, separator: "."}
	for d := range shape {
		a.Shard[d] = max(box.Parts(shape[d], chunk[d]), 1) * chunk[d]
	}
	if level != 0 {
		a.Codecs.steps, a.Codecs.level = []string{zstdCodec, crcCodec}, level
	}
	return a
}

// ChunkSize returns the bytes of a decoded chunk. One at the edge of the array is padded to it.
func (a Array) ChunkSize() int { return box.Product(a.Chunk) * a.Type.Size() }

// PlainSize returns the most bytes that a chunk has before its codecs.
func (a Array) PlainSize() int {
	if a.Inner == nil {
		return a.ChunkSize()
	}
	return min(a.Inner.chunksPerShard()*a.Inner.StoredSize()+a.Inner.indexSize(), 2*MaxChunk)
}

// StoredSize returns the most bytes that it has after them.
func (a Array) StoredSize() int { return a.Codecs.Bound(a.PlainSize()) }

func (a Array) indexSize() int { return a.indexCodecs.Bound(a.chunksPerShard() * entrySize) }

// CodecNames returns the codecs that follow the bytes codec, in order.
func (a Array) CodecNames() []string {
	if a.Inner == nil {
		return slices.Clone(a.Codecs.steps)
	}
	return append(a.Inner.CodecNames(), a.Codecs.steps...)
}

// Chunks returns the indexes of the chunks of a shard.
func (a Array) Chunks(shard []int) box.Box { return box.Tile(a.Shard, shard).Tiles(a.Chunk) }

// Key returns the name of a shard's file.
func (a Array) Key(shard []int) string {
	var parts []string
	if !a.v2Keys {
		parts = []string{"c"}
	} else if len(shard) == 0 {
		return "0"
	}
	for _, i := range shard {
		parts = append(parts, strconv.Itoa(i))
	}
	return strings.Join(parts, a.separator)
}

// ParseKey is the inverse of Key. It reports false for a name that is no shard's.
func (a Array) ParseKey(key string) (shard []int, ok bool) {
	parts, shards := strings.Split(key, a.separator), box.Whole(a.Shape).Tiles(a.Shard)
	if len(parts) < len(a.Shape) {
		return nil, false
	}
	for d, part := range parts[len(parts)-len(a.Shape):] {
		i, err := strconv.Atoi(part)
		if err != nil || i < 0 || i >= shards.Count[d] {
			return nil, false
		}
		shard = append(shard, i)
	}
	return shard, a.Key(shard) == key
}

func (a Array) fields() Object {
	sharding := Object{"chunk_shape": list(a.Chunk), "codecs": a.Codecs.encode(), "index_codecs": a.indexCodecs.encode(), "index_location": JSON("end")}
	return Object{
		"node_type":          JSON("array"),
		"shape":              list(a.Shape),
		"data_type":          JSON(a.Type),
		"dimension_names":    list(a.Dimensions),
		"fill_value":         a.Type.zero(),
		"chunk_grid":         JSON(extension{"regular", Object{"chunk_shape": list(a.Shard)}}),
		"chunk_key_encoding": JSON(extension{"default", Object{"separator": JSON(a.separator)}}),
		"codecs":             JSON([]extension{{shardingCodec, sharding}}),
	}
}

// list encodes a nil slice as an empty one.
func list[T any](values []T) []byte { return JSON(append([]T{}, values...)) }

// Array parses the rest of an array's metadata. If it is of a kind that cannot be read, the result
// still has the shape and the type.
func (n Node) Array() (Array, error) {
	var p parser
	a := Array{Shape: need[[]int](&p, n.fields, "shape"), Type: Type(need[extension](&p, n.fields, "data_type").Name)}
	a.Dimensions = optional[[]string](&p, n.fields, "dimension_names", nil)
	if p.sides("shape", a.Shape, len(a.Shape), 0); a.Type.Size() == 0 {
		p.fail(errs.Unsupported("the data type %.80q", a.Type))
	}
	if a.Dimensions != nil && len(a.Dimensions) != len(a.Shape) {
		p.fail(errs.Corrupt("there are %d dimension_names for shape %v", len(a.Dimensions), a.Shape))
	}
	p.onlyKnown(n.fields, arrayFields)
	if transformers := optional[[]extension](&p, n.fields, "storage_transformers", nil); len(transformers) > 0 {
		p.fail(errs.Unsupported("the storage transformer %.80q", transformers[0].Name))
	}
	a.parseGrid(&p, need[extension](&p, n.fields, "chunk_grid"))
	a.parseKeys(&p, need[extension](&p, n.fields, "chunk_key_encoding"))
	if p.err != nil {
		return a, p.err
	}
	var ok bool
	if a.Fill, ok = a.Type.parseValue(n.fields["fill_value"]); !ok {
		return a, errs.Corrupt("the fill_value of %s cannot be %.80q", a.Type, n.fields["fill_value"])
	}
	a.parseCodecs(&p, need[[]extension](&p, n.fields, "codecs"), 0)
	return a, p.err
}

func (p *parser) sides(name string, sides []int, dimensions, least int) {
	switch _, fits := box.Volume(slices.DeleteFunc(slices.Clone(sides), func(side int) bool { return side < 0 }), 0); {
	case len(sides) > box.MaxDimensions:
		p.fail(errs.Corrupt("%s has %d dimensions, and the limit is %d", name, len(sides), box.MaxDimensions))
	case len(sides) != dimensions || slices.ContainsFunc(sides, func(side int) bool { return side < least }):
		p.fail(errs.Corrupt("%s is %v, not %d lengths of at least %d", name, sides, dimensions, least))
	case !fits:
		p.fail(errs.Corrupt("%s %v has more than 2^56 cells", name, sides))
	}
}

func (a *Array) parseGrid(p *parser, grid extension) {
	if grid.Name != "regular" {
		p.fail(errs.Unsupported("the chunk grid %.80q", grid.Name))
	}
	a.Shard = need[[]int](p, grid.Configuration, "chunk_shape")
	for d := range min(len(a.Shard), len(a.Shape)) {
		if a.Shard[d] == 0 && a.Shape[d] == 0 {
			a.Shard[d] = 1 // as older releases of zarr-python write an empty array
		}
	}
	p.sides("chunk_shape", a.Shard, len(a.Shape), 1)
}

func (a *Array) parseKeys(p *parser, keys extension) {
	usual, known := map[string]string{"default": "/", "v2": "."}[keys.Name]
	a.v2Keys, a.separator = keys.Name == "v2", optional(p, keys.Configuration, "separator", usual)
	if !known {
		p.fail(errs.Unsupported("the chunk key encoding %.80q", keys.Name))
	} else if a.separator != "/" && a.separator != "." {
		p.fail(errs.Corrupt("separator cannot be %.80q", a.separator))
	}
}

func (a *Array) parseCodecs(p *parser, codecs []extension, depth int) {
	a.Chunk = a.Shard
	if a.indexed = len(codecs) == 1 && codecs[0].Name == shardingCodec; a.indexed {
		codecs = a.parseSharding(p, codecs[0].Configuration)
	}
	if len(codecs) > 0 && codecs[0].Name == shardingCodec && p.err == nil {
		if depth == maxNesting {
			p.fail(errs.Unsupported("the codec %q nested more than %d deep", shardingCodec, maxNesting))
			return
		}
		a.Inner = &Array{Shape: a.Shape, Type: a.Type, Shard: a.Chunk, Fill: a.Fill}
		a.Inner.parseCodecs(p, codecs[:1], depth+1)
		codecs[0] = extension{Name: bytesCodec} // The inner shard is bytes already.
	}
	if a.Codecs = p.codecs(codecs, a.Type.wordSize()); p.err == nil {
		p.fail(a.checkSizes())
	}
}

// parseSharding returns the codecs of the chunks.
func (a *Array) parseSharding(p *parser, sharding Object) []extension {
	a.Chunk = need[[]int](p, sharding, "chunk_shape")
	p.sides("the inner chunk_shape", a.Chunk, len(a.Shape), 1)
	a.indexCodecs = p.codecs(need[[]extension](p, sharding, "index_codecs"), 8)
	location := optional(p, sharding, "index_location", "end")
	if a.indexFirst = location == "start"; !a.indexFirst && location != "end" {
		p.fail(errs.Corrupt("index_location cannot be %.80q", location))
	}
	if a.indexCodecs.Compressed() {
		p.fail(errs.Corrupt("index_codecs may not compress"))
	}
	return need[[]extension](p, sharding, "codecs")
}

func (a Array) checkSizes() error {
	for d := range a.Shard {
		if a.Shard[d]%a.Chunk[d] != 0 {
			return errs.Corrupt("chunks of %v do not divide a shard of %v", a.Chunk, a.Shard)
		}
	}
	if a.ChunkSize() > MaxChunk {
		return errs.Corrupt("a chunk of shape %v would have %d bytes, and the limit is %d", a.Chunk, a.ChunkSize(), MaxChunk)
	}
	if a.chunksPerShard() > MaxChunks {
		return errs.Corrupt("a shard would have %d chunks, and the limit is %d", a.chunksPerShard(), MaxChunks)
	}
	return nil
}

func (a Array) chunksPerShard() int { return box.Product(a.Shard) / box.Product(a.Chunk) }

// Padded reports whether a chunk reaches past the edge of the array.
func (a Array) Padded(chunk []int) bool {
	return box.Tile(a.Chunk, chunk).Intersect(box.Whole(a.Shape)).Cells() < box.Product(a.Chunk)
}
