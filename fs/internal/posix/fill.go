package posix

import (
	"bytes"
	"errors"
	"io"
)

// Storage is a file whose reads and writes may stop short.
type Storage interface {
	ReadAt(p []byte, offset int64) (int, error)
	WriteAt(p []byte, offset int64) (int, error)
}

const (
	fillChunk = 1 << 20
	// sector is the smallest hole that a file system keeps.
	sector = 512
)

// Fill reserves the first size bytes of a file by writing over whatever may be a hole.
// It writes only zeros, and only where it has just read zeros or the end of the file.
func Fill(file Storage, size int64) error {
	buffer := make([]byte, min(size, fillChunk))
	for offset := int64(0); offset < size; offset += fillChunk {
		chunk := buffer[:min(size-offset, fillChunk)]
		n, err := ReadFull(file, chunk, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		clear(chunk[n:])
		if err := fillChunkAt(file, chunk, n, offset); err != nil {
			return err
		}
	}
	return nil
}

// fillChunkAt writes back the chunk's sectors of zeros, and all that follows its first
// present bytes.
func fillChunkAt(file Storage, chunk []byte, present int, offset int64) error {
	var zeros [sector]byte
	start := 0
	for at := 0; at < present; at += sector {
		end := min(at+sector, present)
		if bytes.Equal(chunk[at:end], zeros[:end-at]) {
			continue
		}
		if _, err := WriteFull(file, chunk[start:at], offset+int64(start)); err != nil {
			return err
		}
		start = end
	}
	_, err := WriteFull(file, chunk[start:], offset+int64(start))
	return err
}

// ReadFull reads until p is full, or returns why it is not.
func ReadFull(file Storage, p []byte, offset int64) (int, error) {
	return transferAll(file.ReadAt, p, offset)
}

// WriteFull writes all of p, or returns why it could not.
func WriteFull(file Storage, p []byte, offset int64) (int, error) {
	return transferAll(file.WriteAt, p, offset)
}

func transferAll(transfer func([]byte, int64) (int, error), p []byte, offset int64) (int, error) {
	done := 0
	for done < len(p) {
		n, err := transfer(p[done:], offset+int64(done))
		done += n
		if err != nil {
			return done, err
		}
		if n == 0 {
			return done, io.ErrNoProgress
		}
	}
	return done, nil
}
