package zarr

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gompio/gompio/checkpoint/internal/errs"
)

// Gompio seals each zarr.json that it writes: the file begins with Head, which is followed by a
// digest of all the rest. An array's holds the Seal of its shard, and a group's holds a copy of
// each array's, as Zarr's consolidated metadata. So the group's digest covers every byte of a set.
const (
	// Format is the version of what gompio adds to Zarr.
	Format = 1
	// Reserved begins the name of each attribute that it adds.
	Reserved = "gompio_"
	// Head is how a sealed document begins. A library that copies the attributes lays them out in its own way.
	Head = `{"zarr_format":3,"attributes":{"gompio_checksum":"`

	digestLength = 32
	formatKey    = Reserved + "format"
	sizeKey      = Reserved + "shard_size"
	digestKey    = Reserved + "shard_checksum"
)

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:digestLength/2])
}

func seal(fields, attributes Object) []byte {
	all := Object{formatKey: JSON(Format)}
	maps.Copy(all, attributes)
	rest := slices.Concat([]byte(`",`), JSON(all)[1:], []byte(","), JSON(fields)[1:])
	return slices.Concat([]byte(Head), []byte(digest(rest)), rest)
}

// Document returns the sealed zarr.json of an array from NewArray. One with no cells has the zero Seal.
func (a Array) Document(s Seal) []byte {
	return seal(a.fields(), Object{sizeKey: JSON(s.Size), digestKey: JSON(s.Digest)})
}

// GroupDocument returns the sealed zarr.json of a group, given those of its arrays.
func GroupDocument(attributes, arrays Object) []byte {
	consolidated := Object{"kind": JSON("inline"), "must_understand": JSON(false), "metadata": JSON(arrays)}
	return seal(Object{"node_type": JSON("group"), "consolidated_metadata": JSON(consolidated)}, attributes)
}

// HasHead reports whether gompio wrote a document, whatever has happened to it since.
func HasHead(document []byte) bool { return bytes.HasPrefix(document, []byte(Head)) }

// Sealed reports whether a document is as gompio wrote it.
func Sealed(document []byte) bool {
	rest := len(Head) + digestLength
	return HasHead(document) && len(document) >= rest && string(document[len(Head):rest]) == digest(document[rest:])
}

// Marked reports whether the node has gompio's attributes. So has a copy that another library made.
func (n Node) Marked() bool { return n.Attributes.has(formatKey) }

// UserAttributes returns the attributes that are not gompio's.
func (n Node) UserAttributes() Object {
	attributes := maps.Clone(n.Attributes)
	for name := range attributes {
		if strings.HasPrefix(name, Reserved) {
			delete(attributes, name)
		}
	}
	return attributes
}

// Members returns the documents of a sealed group's arrays.
func (n Node) Members() (Object, error) {
	var p parser
	p.format(n)
	members := need[Object](&p, need[Object](&p, n.fields, "consolidated_metadata"), "metadata")
	for name := range members {
		if err := CheckName(name); err != nil {
			p.fail(errs.Corrupt("%v", err))
		}
	}
	return members, p.err
}

// Seal returns what one of gompio's arrays records of its shard.
func (n Node) Seal() (Seal, error) {
	var p parser
	p.format(n)
	s := Seal{need[int64](&p, n.Attributes, sizeKey), need[string](&p, n.Attributes, digestKey)}
	return s, p.err
}

func (p *parser) format(n Node) {
	if format := need[int](p, n.Attributes, formatKey); format != Format {
		p.fail(errs.Unsupported("gompio's format %d, only %d", format, Format))
	}
}

// CheckName refuses a name that Zarr, a file system or a library in Python would not take for one array's.
func CheckName(name string) error {
	var flaw string
	switch {
	case strings.Trim(name, ".") == "" || strings.Contains(name, ".."):
		flaw = `be empty, be "." or contain ".."`
	case strings.ContainsAny(name, `/\`):
		flaw = "contain a slash"
	case strings.HasPrefix(name, "__") || name == MetadataFile:
		flaw = `begin with "__" or be "zarr.json"`
	case strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '\ufffd' }):
		flaw = "contain a control character or broken UTF-8"
	case len(name) > 255:
		flaw = "have more than 255 bytes"
	default:
		return nil
	}
	return fmt.Errorf("the name %.80q may not %s", name, flaw)
}
