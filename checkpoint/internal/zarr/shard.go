package zarr

import (
	"encoding/binary"
	"math"

	"github.com/gompio/gompio/checkpoint/internal/errs"
)

const entrySize = 16

// An Entry says where a chunk lies in its shard.
type Entry struct {
	Offset, Length int64
	// Checksum is the chunk's CRC32C, in a shard of gompio's.
	Checksum uint32
}

// Absent reports whether the chunk is not stored.
func (e Entry) Absent() bool { return e.Offset == -1 && e.Length == -1 }

// A Seal is what the metadata of one of gompio's arrays records of its shard.
//
// Such a shard ends with a footer: each chunk's CRC32C once more, in what Zarr takes for unused
// space, and then the index. A chunk's own checksum cannot tell that it has been put in another's
// place, or comes from another save; the footer and its digest can.
type Seal struct {
	Size   int64
	Digest string
}

// Footer returns the end of the shard whose chunks these are, in C order.
func Footer(entries []Entry) []byte {
	footer := make([]byte, 0, len(entries)*(crcSize+entrySize)+crcSize)
	for _, e := range entries {
		footer = binary.LittleEndian.AppendUint32(footer, e.Checksum)
	}
	for _, e := range entries {
		footer = binary.LittleEndian.AppendUint64(footer, uint64(e.Offset))
		footer = binary.LittleEndian.AppendUint64(footer, uint64(e.Length))
	}
	return appendChecksum(footer, len(entries)*crcSize)
}

// NewSeal returns the seal of a shard with a footer at an offset.
func NewSeal(offset int64, footer []byte) Seal {
	return Seal{offset + int64(len(footer)), digest(footer)}
}

// IndexRange returns which bytes of a shard ParseIndex needs. The seal is nil if there is none.
func (a Array) IndexRange(shardSize int64, seal *Seal) (offset, length int64, err error) {
	if !a.indexed {
		return 0, 0, nil
	}
	length = int64(a.indexSize())
	if seal != nil {
		if length += int64(a.chunksPerShard() * crcSize); shardSize != seal.Size {
			return 0, 0, errs.Corrupt("it has %d bytes, and was saved with %d", shardSize, seal.Size)
		}
	}
	if length > shardSize {
		return 0, 0, errs.Corrupt("it has %d bytes, and its index alone needs %d", shardSize, length)
	}
	if a.indexFirst {
		return 0, length, nil
	}
	return shardSize - length, length, nil
}

// An Index finds the chunks of one shard.
type Index struct {
	entries, checksums []byte
	shardSize, bound   int64
}

// ParseIndex checks the bytes that IndexRange named.
func (a Array) ParseIndex(stored []byte, shardSize int64, seal *Seal) (index Index, err error) {
	index = Index{shardSize: shardSize, bound: int64(a.StoredSize())}
	if !a.indexed {
		return index, nil
	}
	if seal != nil {
		if digest(stored) != seal.Digest {
			return index, errs.Corrupt("its index is not the one that was saved")
		}
		index.checksums, stored = stored[:a.chunksPerShard()*crcSize], stored[a.chunksPerShard()*crcSize:]
	}
	if index.entries, err = a.indexCodecs.Decode(stored, a.chunksPerShard()*entrySize, nil); err != nil {
		return index, errs.Corrupt("its index has the wrong checksum")
	}
	return index, nil
}

// Entry returns the entry of the shard's chunk number n, in C order.
func (x Index) Entry(n int) (Entry, error) {
	e := Entry{Length: x.shardSize}
	if x.entries != nil {
		e.Offset = int64(binary.LittleEndian.Uint64(x.entries[n*entrySize:]))
		e.Length = int64(binary.LittleEndian.Uint64(x.entries[n*entrySize+8:]))
	}
	if x.checksums != nil {
		e.Checksum = binary.LittleEndian.Uint32(x.checksums[n*crcSize:])
	}
	switch {
	case e.Absent() && x.checksums == nil:
	case e.Offset < 0 || e.Length < 0 || e.Offset > math.MaxInt64-e.Length || e.Offset+e.Length > x.shardSize:
		return e, errs.Corrupt("the index puts it at %d+%d, outside the shard's %d bytes", uint64(e.Offset), uint64(e.Length), x.shardSize)
	case e.Length > x.bound:
		return e, errs.Corrupt("it is stored in %d bytes, and can need at most %d", e.Length, x.bound)
	}
	return e, nil
}

// Check makes sure that a chunk is the one that was saved in its place.
func (x Index) Check(e Entry, stored []byte) error {
	if x.checksums != nil && (len(stored) < crcSize || ChecksumOf(stored) != e.Checksum) {
		return errs.Corrupt("its checksum is not the one that was saved")
	}
	return nil
}
