package reader

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"

	"github.com/gompio/gompio/checkpoint/internal/disk"
	"github.com/gompio/gompio/checkpoint/internal/errs"
	"github.com/gompio/gompio/checkpoint/internal/zarr"
)

// Other libraries put chunks in folders unless told otherwise, and seldom have only one.
var ourKey = regexp.MustCompile(`^c(\.0)*$`)

// Owned reports whether a folder holds a set that gompio wrote, sound or not, and nothing else.
// The attributes are nil if they are lost.
func Owned(folder disk.Path) (attributes zarr.Object, owned bool) {
	entries, err := folder.List()
	root, unread := readDocument(folder)
	if err != nil || unread != nil && !disk.Missing(unread) && !errors.Is(unread, errs.ErrCorrupt) {
		return nil, false
	}
	var members zarr.Object
	node, err := zarr.ParseNode(root)
	rootDestroyed := unread == nil && errors.Is(err, zarr.ErrNotJSON)
	if zarr.Sealed(root) && node.IsGroup {
		members, _ = node.Members()
		attributes = node.Attributes
	}
	owned = zarr.HasHead(root)
	for _, entry := range entries {
		if entry.Name() == zarr.MetadataFile && entry.Type().IsRegular() {
			continue
		}
		array := folder.Join(entry.Name())
		only, hasShard := holdsOnlyAnArray(array)
		if !entry.IsDir() || !only || attributes != nil && members[entry.Name()] == nil {
			return attributes, false
		}
		if attributes == nil {
			document, _ := readDocument(array)
			node, err := zarr.ParseNode(document)
			if err == nil && !node.Marked() {
				return nil, false
			}
			// Where all metadata is destroyed, the names of the files tell.
			owned = owned || zarr.HasHead(document) || hasShard && rootDestroyed && errors.Is(err, zarr.ErrNotJSON)
		}
	}
	return attributes, owned
}

func holdsOnlyAnArray(folder disk.Path) (only, hasShard bool) {
	files, err := folder.List()
	files = slices.DeleteFunc(files, func(file fs.DirEntry) bool { return file.Name() == zarr.MetadataFile && file.Type().IsRegular() })
	hasShard = len(files) == 1 && files[0].Type().IsRegular() && ourKey.MatchString(files[0].Name())
	return err == nil && (len(files) == 0 || hasShard), hasShard
}
