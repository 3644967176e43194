package model

import "github.com/gompio/gompio/internal/conformance/scenario"

// Standard is the version whose sections the rules cite. MPI 4 numbers chapters 4, 5 and 13 one higher.
const Standard = "MPI 3.1"

// A Rule is why a value must be as predicted.
type Rule struct {
	// Section is left empty here for a rule that stands in the definition of the call.
	Section, Text string
	// Situation is set if the rule is so narrow that its breaches probably have one cause.
	Situation string
}

// The rules that the judge applies itself.
var (
	Returns    = Rule{"13.6.3", "a legal call returns, and a pending access completes", ""}
	Consistent = Rule{"13.6.1", "a read sees another rank's write after sync, barrier, sync, after a close and an open, and in atomic mode", "after another rank's write"}
	ShortRead  = Rule{"13.4.1", "a read that meets the end of the file succeeds, and its status counts what was really read", "at the end of the file"}
)

var (
	succeeds = Rule{"", "a legal call succeeds", ""}
	bounds   = Rule{"4.1", "a datatype's size and bounds follow from its type map; a subarray or darray spans its whole array", "of a derived type"}

	legalModes  = Rule{"13.2.1", "a mode has exactly one of rdonly, wronly and rdwr; rdonly excludes create and excl; rdwr excludes sequential", "for an illegal mode"}
	missingFile = Rule{"13.8", "opening a missing file without create, or deleting it, gives ERR_NO_SUCH_FILE", "for a missing file"}
	fileExists  = Rule{"13.8", "creating an existing file with excl gives ERR_FILE_EXISTS on every rank", "for excl on a file that exists"}
	existence   = Rule{"13.2", "only create makes a file; delete and delete_on_close remove it", "when it should not exist"}
	fileSize    = Rule{"13.6.10", "the size is one past the highest byte written, or what set_size or preallocate made it", ""}
	keepsMode   = Rule{"", "get_amode gives the mode of the open", ""}
	keepsGroup  = Rule{"", "the group is that of the open's communicator", ""}
	keepsFlag   = Rule{"", "a handle is not atomic until set_atomicity makes it so", ""}
	syncReader  = Rule{"", "sync on a read-only handle refreshes its cache", "on a read-only handle"}

	keepsView      = Rule{"", "get_view gives the view that was set, or else bytes from 0 in native", ""}
	unknownDatarep = Rule{"13.8", "an unregistered representation gives ERR_UNSUPPORTED_DATAREP", "for an unknown representation"}
	fileExtent     = Rule{"13.5.1", "a type's extent in the file is that of the view's representation; external32 has fixed sizes", ""}
	byteOffset     = Rule{"", "a position's byte offset is where that etype starts, counting the displacement and skipping the holes", ""}

	startsAtZero = Rule{"13.2.1", "each open has file pointers of its own, which start at zero", ""}
	startsAtEnd  = Rule{"13.2.1", "append puts all file pointers at the end of the file", "after an open with append"}
	viewResets   = Rule{"13.3", "set_view resets the file pointers to zero", "after set_view"}
	seekSet      = Rule{"", "seek set puts the pointer at the offset, in etypes", "with MPI_SEEK_SET"}
	seekCur      = Rule{"", "seek cur adds the offset to the pointer, in etypes", "with MPI_SEEK_CUR"}
	seekEnd      = Rule{"13.1.1", "the end of the file is the first etype of the view that starts after the file's last byte", "with MPI_SEEK_END"}
	advances     = Rule{"13.4.1", "an access moves the pointer that it uses, and no other, past the etypes that it asks for", ""}
	unsettled    = Rule{"13.4.1", "the standard does not settle where a read that meets the end of the file leaves the pointer", "after a short read"}

	counts    = Rule{"13.4.1", "the status counts what was accessed, in the buffer's datatype", ""}
	delivers  = Rule{"13.4.1", "a read delivers the view's data from its position on, and leaves the holes of the buffer alone", ""}
	stores    = Rule{"13.4.1", "a write puts its data where the view and the position say, and changes no other byte", ""}
	keepsData = Rule{"13.4.1", "a write leaves its buffer unchanged", ""}
)

var sections = map[string]string{
	"send": "3.2.1", "recv": "3.2.4", "type": "4.1.7", "barrier": "5.3",
	"open": "13.2.1", "close": "13.2.2", "delete": "13.2.3", "set_size": "13.2.4", "preallocate": "13.2.5", "get_size": "13.2.6",
	"get_group": "13.2.7", "get_amode": "13.2.7", "set_info": "13.2.8", "get_info": "13.2.8", "set_view": "13.3", "get_view": "13.3",
	"seek": "13.4.3", "get_position": "13.4.3", "get_byte_offset": "13.4.3", "seek_shared": "13.4.4", "get_position_shared": "13.4.4",
	"get_type_extent": "13.5.1", "sync": "13.6.1", "fence": "13.6.1", "set_atomicity": "13.6.1", "get_atomicity": "13.6.1",
	"file": "13.5", "truncate": "13.5", "inspect": "13.5", // a file can be used from outside MPI
}

// section is where the standard defines a call.
func section(op *scenario.Op) string {
	switch access := op.Subject().Access; {
	case access == nil:
		return sections[op.Verb]
	case access.Timing == scenario.Split:
		return "13.4.5"
	default:
		return map[scenario.Pointer]string{scenario.Explicit: "13.4.2", scenario.Individual: "13.4.3", scenario.Shared: "13.4.4"}[access.Pointer]
	}
}
