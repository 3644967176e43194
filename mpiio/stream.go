package mpiio

import (
	"context"
	"io"
)

// A Stream shows a rank's view as plain bytes, for code that takes the interfaces of package io.
// It uses the rank's file pointer. Offsets and lengths must be whole etypes.
type Stream struct {
	ctx  context.Context
	file *File
}

var _ interface {
	io.ReadWriteSeeker
	io.ReaderAt
	io.WriterAt
} = Stream{}

// Stream returns the file's Stream, whose calls are independent ones under ctx.
func (f *File) Stream(ctx context.Context) Stream { return Stream{ctx, f} }

// Read implements [io.Reader].
func (s Stream) Read(p []byte) (int, error) {
	status, err := s.file.Read(s.ctx, Slice(p))
	// The pointer stays before an etype that the file cuts short, so that must be the last read.
	if err == nil && len(p) > 0 && (status.Bytes == 0 || status.Bytes%s.file.state().view.etypeSize != 0) {
		err = io.EOF
	}
	return int(status.Bytes), err
}

// Write implements [io.Writer].
func (s Stream) Write(p []byte) (int, error) {
	status, err := s.file.Write(s.ctx, Slice(p))
	return int(status.Bytes), err
}

// ReadAt implements [io.ReaderAt].
func (s Stream) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.at(explicitOffset, p, offset)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// WriteAt implements [io.WriterAt].
func (s Stream) WriteAt(p []byte, offset int64) (int, error) {
	return s.at(writes|explicitOffset, p, offset)
}

// Seek implements [io.Seeker].
func (s Stream) Seek(offset int64, whence int) (int64, error) {
	etypes, err := s.etypes(callSeek, offset)
	if err != nil {
		return 0, err
	}
	position, err := s.file.Seek(etypes, whence)
	return position * s.file.state().view.etypeSize, err
}

func (s Stream) at(c call, p []byte, offset int64) (int, error) {
	etypes, err := s.etypes(c, offset)
	if err != nil {
		return 0, err
	}
	status, err := s.file.access(s.ctx, c, etypes, Slice(p))
	return int(status.Bytes), err
}

func (s Stream) etypes(c call, bytes int64) (int64, error) {
	size := s.file.state().view.etypeSize
	if bytes%size != 0 {
		return 0, s.file.local(c, ErrArg.errorf("byte offset %d is no whole number of %d-byte etypes", bytes, size))
	}
	return bytes / size, nil
}
