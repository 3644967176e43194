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
		return c, c.addSealed(node)
	case c.Sealed && err == nil && holdsArrays(folder):
		return c, errs.Corrupt("%s is an array's, in the place of the group's", zarr.MetadataFile)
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
	return err == nil && a.seal.Size > 0 && a.CheckFooter() == nil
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

// addSealed takes the group's copies, which spares a load a round of opens before it can read.
func (c *Catalog) addSealed(group zarr.Node) error {
	documents, err := group.Members()
	for _, name := range slices.Sorted(maps.Keys(documents)) {
		c.Members = append(c.Members, Member{Name: name, Folder: name, Document: documents[name]})
	}
	return err
}

func holdsArrays(folder disk.Path) bool {
	entries, _ := folder.List()
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		document, _ := readDocument(folder.Join(entry.Name()))
		return zarr.HasHead(document)
	})
}

// Superseded reports whether another job has replaced or removed a sealed set since its catalog was
// read. What looked like damage is then none.
func (c Catalog) Superseded(folder disk.Path) bool {
	now, err := readDocument(folder)
	return c.Sealed && (errors.Is(err, fs.ErrNotExist) || zarr.Sealed(now) && !bytes.Equal(now, c.Root))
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

var anyKey = regexp.MustCompile(`^c(\.\d+)*$`)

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
