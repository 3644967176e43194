// Package zarr is the Zarr v3 format: metadata, codecs and shard indexes, and the checksums that
// gompio adds to them. It touches no file.
package zarr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/gompio/gompio/checkpoint/internal/errs"
)

const (
	// MetadataFile is in the folder of every group and array.
	MetadataFile = "zarr.json"
	// MaxMetadata is the most bytes that it may have.
	MaxMetadata = 64 << 20
)

// An Object is a JSON object. Unlike a struct's fields, its keys match in one letter case only.
type Object map[string]json.RawMessage

// A Node is the metadata of a group or of an array.
type Node struct {
	IsGroup    bool
	Attributes Object
	fields     Object
}

var (
	groupFields = []string{"zarr_format", "node_type", "attributes", "consolidated_metadata"}
	arrayFields = []string{"zarr_format", "node_type", "attributes", "shape", "data_type", "chunk_grid",
		"chunk_key_encoding", "fill_value", "codecs", "storage_transformers", "dimension_names"}
	// Python writes these three words into attributes without the quotes that JSON needs.
	stringOrWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
)

// ErrNotJSON is the damage that leaves nothing of a document.
var ErrNotJSON = errs.Corrupt("not a JSON object")

// ParseNode parses a zarr.json.
func ParseNode(document []byte) (Node, error) {
	document = bytes.TrimPrefix(document, []byte("\ufeff"))
	if !json.Valid(document) {
		document = stringOrWord.ReplaceAllFunc(document, func(match []byte) []byte {
			if match[0] == '"' {
				return match
			}
			return []byte(`"` + string(match) + `"`)
		})
	}
	var n Node
	if err := json.Unmarshal(document, &n.fields); err != nil {
		return n, fmt.Errorf("%w: %w", ErrNotJSON, err)
	}
	var p parser
	version, kind := need[int](&p, n.fields, "zarr_format"), need[string](&p, n.fields, "node_type")
	n.IsGroup, n.Attributes = kind == "group", optional(&p, n.fields, "attributes", Object{})
	if version != 3 {
		p.fail(errs.Unsupported("Zarr format %d", version))
	}
	if !n.IsGroup && kind != "array" {
		p.fail(errs.Corrupt("node_type is %.80q, neither group nor array", kind))
	}
	if n.IsGroup {
		p.onlyKnown(n.fields, groupFields)
	}
	return n, p.err
}

// A parser keeps the first error in a document.
type parser struct{ err error }

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// onlyKnown refuses the extensions that do not say that a reader may ignore them.
func (p *parser) onlyKnown(fields Object, known []string) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		var extension Object
		if !slices.Contains(known, key) && (json.Unmarshal(fields[key], &extension) != nil || string(extension["must_understand"]) != "false") {
			p.fail(errs.Unsupported("the metadata field %.80q", key))
		}
	}
}

func (o Object) has(key string) bool { return o[key] != nil && string(o[key]) != "null" }

func need[T any](p *parser, o Object, key string) (value T) {
	if !o.has(key) {
		p.fail(errs.Corrupt("%s is missing", key))
	} else if json.Unmarshal(o[key], &value) != nil {
		p.fail(errs.Corrupt("%s cannot be %.80s", key, o[key]))
	}
	return value
}

func optional[T any](p *parser, o Object, key string, otherwise T) T {
	if !o.has(key) {
		return otherwise
	}
	return need[T](p, o, key)
}

// An extension is a data type, a grid, a key encoding or a codec.
type extension struct {
	Name          string `json:"name"`
	Configuration Object `json:"configuration,omitempty"`
}

// UnmarshalJSON also takes a bare name.
func (e *extension) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, &e.Name) == nil {
		return nil
	}
	var o Object
	p := parser{json.Unmarshal(text, &o)}
	e.Name, e.Configuration = need[string](&p, o, "name"), optional(&p, o, "configuration", Object{})
	return p.err
}

// JSON encodes a value that cannot fail to be encoded. It leaves embedded documents as they are.
func JSON[T any](value T) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(text.Bytes())
}
