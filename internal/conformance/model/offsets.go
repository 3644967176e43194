package model

// chunkBytes is how many neighbouring offsets share an entry of a map.
const chunkBytes = 64

// An offsetSet has one bit for each byte of a huge, sparse file.
type offsetSet map[int64]uint64

func (s offsetSet) has(offset int64) bool { return s[offset/chunkBytes]>>(offset%chunkBytes)&1 != 0 }

func (s offsetSet) add(offset int64) { s[offset/chunkBytes] |= 1 << (offset % chunkBytes) }

func (s offsetSet) addAll(other offsetSet) {
	for chunk, bits := range other {
		s[chunk] |= bits
	}
}

// cut removes the offsets from size on.
func (s offsetSet) cut(size int64) {
	for chunk := range s {
		if keep := size - chunk*chunkBytes; keep <= 0 {
			delete(s, chunk)
		} else if keep < chunkBytes {
			s[chunk] &= 1<<keep - 1
		}
	}
}
