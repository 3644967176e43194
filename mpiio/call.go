package mpiio

// A call names an MPI function. For data access it is a set of the bits below, since those
// calls differ only in direction, position, coordination and blocking.
type call uint16

const (
	writes call = 1 << iota
	explicitOffset
	sharedPointer
	collective
	nonblocking
	split
)

const (
	callOpen call = split<<1 + iota
	callDelete
	callRename
	callGetSize
	callSetSize
	callPreallocate
	callSync
	callSetAtomicity
	callSetInfo
	callSetView
	callTypeExtent
	callSeek
	callGetPosition
	callByteOffset
	callSeekShared
	callGetPositionShared
	callRegisterDatarep
	callWaitAll
	// callClose is the greatest, so that a header shows it whatever else the ranks called.
	callClose
)

var callNames = [...]string{
	"open", "delete", "rename", "get_size", "set_size", "preallocate", "sync",
	"set_atomicity", "set_info", "set_view", "get_type_extent", "seek", "get_position",
	"get_byte_offset", "seek_shared", "get_position_shared", "register_datarep", "wait_all", "close",
}

// reads is the absence of the bit writes.
const reads call = 0

func (c call) is(bits call) bool { return c < callOpen && c&bits == bits }

func (c call) String() string {
	if c >= callOpen {
		return callNames[c-callOpen]
	}
	return accessNames[c]
}

var accessNames = func() (names [callOpen]string) {
	for c := range callOpen {
		names[c] = c.accessName()
	}
	return names
}()

func (c call) accessName() string {
	name := "read"
	if c.is(writes) {
		name = "write"
	}
	if c.is(nonblocking) {
		name = "i" + name
	}
	if c.is(explicitOffset) {
		name += "_at"
	}
	switch {
	case c.is(sharedPointer | collective):
		name += "_ordered"
	case c.is(sharedPointer):
		name += "_shared"
	case c.is(collective):
		name += "_all"
	}
	if c.is(split) {
		name += "_begin"
	}
	return name
}

// family is what must match between ranks. Ranks may mix write_all with write_at_all, as they
// can under ROMIO.
func (c call) family() call {
	if c < callOpen {
		return c &^ explicitOffset
	}
	return c
}
