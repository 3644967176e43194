package driver

// A Mapper is a File whose bytes can be reached in memory, so that many small pieces cost no
// request each and the bytes between them stay untouched. The engine maps only if Traits.Mappable
// is set, and goes back to ReadAt and WriteAt for whatever a mapping refuses.
type Mapper interface {
	// Map maps a range of whole pages, which may reach past the end of the file.
	// The mapping is writable if the file is.
	Map(offset, length int64) ([]byte, error)
	// End returns the file's size, past which a mapping holds no data. It is asked before each copy.
	End() (int64, error)
	// Prepare is advice that a range below the end of the file holds no data yet, and is about to be
	// written in pieces. It changes neither the data nor the size.
	Prepare(offset, length int64)
	// Populate readies whole pages of a mapping for a write. It fails where touching them would fault.
	Populate(pages []byte) error
	// Unmap releases what Map returned.
	Unmap(mapping []byte) error
}
