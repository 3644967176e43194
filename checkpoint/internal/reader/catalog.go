// Package reader reads Zarr groups and arrays from disk, gompio's own and others', and notices their
// damage. Nothing in it is collective.
package reader

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gompio/gompio/checkpoint/internal/disk"
	"github.com/gompio/gompio/checkpoint/internal/errs"
	"github.com/gompio/gompio/checkpoint/internal/zarr"
)

const (
	// StepPrefix begins the name of each set in a store.
	StepPrefix = "step-"
	maxDepth   = 64
	// inFlight is how many files or reads one rank has under way, to hide a file server's latency.
	inFlight = 4
)

// A Catalog is the metadata of a group, or of an array on its own.
type Catalog struct {
	// Root is the zarr.json at the top.
	Root []byte
	// Sealed says that gompio wrote it all, so that it is checked against its seals.
	Sealed  bool
	Members []Member
}

// A Member is one array.
type Member struct {
	Name string
	// Folder is relative to the catalog's.
	Folder   string
	Document []byte
	// Damage says what is wrong with the zarr.json in Folder.
	Damage string
}

const editHint = "; if it was edited on purpose, load it with the option checkpoint.AllowEdits"

func readDocument(folder disk.Path) ([]byte, error) {
	document, err := folder.Join(zarr.MetadataFile).ReadFile(zarr.MaxMetadata)
	if errors.Is(err, errs.ErrCorrupt) {
		err = fmt.Errorf("%s: %w", zarr.MetadataFile, err)
	}
	return document, err
}

// Read reads the metadata in a folder. If edits are allowed, it ignores the seals.
func Read(folder disk.Path, allowEdits bool) (c Catalog, err error) {
	if c.Root, err = readDocument(folder); disk.Missing(err) {
		return c, explainAbsence(folder)
	} else if err != nil {
		return c, err
	}
	edited := fmt.Errorf("%s: %w%s", zarr.MetadataFile, errs.Corrupt("wrong checksum"), editHint)
	if c.Sealed = !allowEdits && zarr.Sealed(c.Root); !c.Sealed && !allowEdits && zarr.HasHead(c.Root) {
		return c, edited
	}
	node, err := zarr.ParseNode(c.Root)
	switch {
	case c.Sealed && err == nil && node.IsGroup:
		return c, c.readSealed(folder, node)
	case err == nil && !node.IsGroup:
		c.Members = []Member{{Name: folder.Base(), Document: c.Root}}
	case !c.Sealed:
		if listing := c.readGroup(folder, "", 0); err == nil {
			err = listing
		}
	}
	if !allowEdits && !c.Sealed && c.wasSealed(folder, node) {
		return c, edited
	}
	if err != nil {
		return c, fmt.Errorf("%s: %w", zarr.MetadataFile, err)
	}
	return c, nil
}

// wasSealed tells a set that has lost its seal from another library's, or from its copy of one.
func (c Catalog) wasSealed(folder disk.Path, root zarr.Node) bool {
	if len(c.Members) == 0 {
		return bytes.Contains(c.Root, []byte(`"`+zarr.Reserved))
	}
	if !root.IsGroup {
		// The group above may have the array's zarr.json as it was.
		if _, listed := sealedMembers(folder.Parent())[folder.Base()]; listed {
			return true
		}
	}
	return slices.ContainsFunc(c.Members, func(m Member) bool {
		return path.Dir(m.Folder) == "." && (zarr.HasHead(m.Document) || hasSealedShard(folder, m))
	})
}

func hasSealedShard(folder disk.Path, m Member) bool {
	a, err := Catalog{Sealed: true}.Open(folder, m)
	if err == nil && a.seal.Size > 0 {
		_, err = a.Footer()
		return err == nil
	}
	return false
}

// sealedMembers returns nil unless the folder is a sealed group.
func sealedMembers(folder disk.Path) zarr.Object {
	document, _ := readDocument(folder)
	if !zarr.Sealed(document) {
		return nil
	}
	node, _ := zarr.ParseNode(document)
	members, _ := node.Members()
	return members
}

func (c *Catalog) readSealed(folder disk.Path, group zarr.Node) error {
	documents, err := group.Members()
	if err != nil {
		return err
	}
	c.Members = make([]Member, len(documents))
	var reads errgroup.Group
	reads.SetLimit(inFlight)
	for i, name := range slices.Sorted(maps.Keys(documents)) {
		m := &c.Members[i]
		*m = Member{Name: name, Folder: name, Document: documents[name]}
		reads.Go(func() error {
			switch stored, err := readDocument(folder.Join(name)); {
			case disk.Missing(err):
				m.Damage = "is missing"
			case err != nil && !errors.Is(err, errs.ErrCorrupt):
				return err
			case !bytes.Equal(stored, m.Document):
				m.Damage = "is not the one that was saved" + editHint
			}
			return nil
		})
	}
	return reads.Wait()
}

// readGroup finds the arrays in a group, and in the groups below it.
func (c *Catalog) readGroup(root disk.Path, group string, depth int) error {
	if depth > maxDepth {
		return errs.Corrupt("groups are nested more than %d deep", maxDepth)
	}
	entries, err := root.Join(group).List()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			continue
		}
		m := Member{Name: path.Join(group, entry.Name())}
		m.Folder = m.Name
		m.Document, err = readDocument(root.Join(m.Folder))
		switch node, _ := zarr.ParseNode(m.Document); {
		case disk.Missing(err):
			if files, _ := root.Join(m.Folder).List(); !slices.ContainsFunc(files, isChunk) {
				continue
			}
			m.Damage = "is missing"
		case errors.Is(err, errs.ErrCorrupt):
			m.Damage = "is too large"
		case err != nil:
			return err
		case node.IsGroup && !entry.IsDir():
			continue // Links to groups could form a circle.
		case node.IsGroup:
			if err := c.readGroup(root, m.Folder, depth+1); err != nil {
				return err
			}
			continue
		}
		c.Members = append(c.Members, m)
	}
	return nil
}

var (
	anyKey = regexp.MustCompile(`^c(\.\d+)*$`)
	ourKey = regexp.MustCompile(`^c(\.0)*$`)
)

func isChunk(entry fs.DirEntry) bool { return anyKey.MatchString(entry.Name()) }

// explainAbsence says what a folder without a zarr.json is.
func explainAbsence(folder disk.Path) error {
	entries, err := folder.List()
	if err != nil {
		return err
	}
	lost, hasFiles := errs.Corrupt("%s is missing", zarr.MetadataFile), false
	for _, entry := range entries {
		if entry.Name() == ".zgroup" || entry.Name() == ".zarray" {
			return errs.Unsupported("Zarr format 2")
		}
		hasFiles = hasFiles || !entry.IsDir()
	}
	for _, entry := range entries {
		if _, err := readDocument(folder.Join(entry.Name())); err == nil && entry.Name()[0] != '.' || isChunk(entry) {
			return lost
		}
	}
	if !hasFiles && strings.HasPrefix(folder.Base(), StepPrefix) {
		return lost
	}
	return fmt.Errorf("%w: the folder has no %s, so it is no checkpoint", fs.ErrNotExist, zarr.MetadataFile)
}

// Owned reports whether a folder holds a set that gompio wrote, sound or not, and nothing else.
// The attributes are nil if they are lost.
func Owned(folder disk.Path) (attributes zarr.Object, owned bool) {
	entries, err := folder.List()
	root, unread := readDocument(folder)
	if unread != nil && !disk.Missing(unread) && !errors.Is(unread, errs.ErrCorrupt) {
		return nil, false
	}
	var members zarr.Object
	if node, _ := zarr.ParseNode(root); zarr.Sealed(root) {
		members, _ = node.Members()
		attributes = node.Attributes
	}
	owned = zarr.HasHead(root)
	for _, entry := range entries {
		if entry.Name() == zarr.MetadataFile && entry.Type().IsRegular() {
			continue
		}
		array := folder.Join(entry.Name())
		if !entry.IsDir() || !holdsOnlyAnArray(array) || attributes != nil && members[entry.Name()] == nil {
			return attributes, false
		}
		if attributes == nil {
			document, _ := readDocument(array)
			if node, err := zarr.ParseNode(document); err == nil && !node.Marked() {
				return nil, false
			}
			owned = owned || zarr.HasHead(document)
		}
	}
	return attributes, owned && err == nil
}

func holdsOnlyAnArray(folder disk.Path) bool {
	files, err := folder.List()
	return err == nil && len(files) <= 2 && !slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		return !file.Type().IsRegular() || file.Name() != zarr.MetadataFile && !ourKey.MatchString(file.Name())
	})
}
