package driver

// A Mapper is a File whose bytes can be reached in memory, so that many small pieces cost no
// request each and the bytes between them stay untouched. The engine maps only if Traits.Mappable
// is set, and goes back to ReadAt and WriteAt for whatever a mapping refuses.
type Mapper interface {
	// Map maps a range of whole pages, which may reach past the end of the file.
	// The mapping is writable if the file is.
	Map(offset, length int64) ([]byte, error)
	// End returns the file's size, past which a mapping holds no data.
	End() (int64, error)
	// Prepare is advice that a range holds no data yet, and is about to be written in pieces up to
	// its last byte. It changes no data, but may extend the file that far. It reports whether the
	// range now has its storage.
	Prepare(offset, length int64) bool
	// Populate readies whole pages of a mapping for a write. It fails where touching them would fault.
	Populate(pages []byte) error
	// Evict takes whole pages out of a mapping, which brings them back when they are next touched.
	Evict(pages []byte)
	// Touch sets the time of modification, which a write to a page that is already dirty does not.
	Touch()
	// Unmap releases what Map returned.
	Unmap(mapping []byte) error
}
