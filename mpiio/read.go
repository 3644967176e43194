package mpiio

import "context"

// Read reads at this rank's file pointer, and moves the pointer past what it read.
// The end of the file is no error: the Status then counts less than was asked.
func (f *File) Read(ctx context.Context, b Buffer) (Status, error) {
	return f.access(ctx, reads, 0, b)
}

// ReadAt reads at an offset of the view, in etypes, and moves no file pointer.
func (f *File) ReadAt(ctx context.Context, offset int64, b Buffer) (Status, error) {
	return f.access(ctx, explicitOffset, offset, b)
}

// ReadAll is the collective form of [File.Read].
func (f *File) ReadAll(ctx context.Context, b Buffer) (Status, error) {
	return f.access(ctx, collective, 0, b)
}

// ReadAtAll is the collective form of [File.ReadAt].
func (f *File) ReadAtAll(ctx context.Context, offset int64, b Buffer) (Status, error) {
	return f.access(ctx, explicitOffset|collective, offset, b)
}

// ReadShared reads at the shared file pointer, and moves the pointer by the whole request.
func (f *File) ReadShared(ctx context.Context, b Buffer) (Status, error) {
	return f.access(ctx, sharedPointer, 0, b)
}

// ReadOrdered is collective, and reads at the shared file pointer in the order of the ranks.
func (f *File) ReadOrdered(ctx context.Context, b Buffer) (Status, error) {
	return f.access(ctx, sharedPointer|collective, 0, b)
}

// IRead starts a [File.Read].
// The pointer moves at once, by the whole request.
func (f *File) IRead(ctx context.Context, b Buffer) (*Request, error) {
	return f.start(ctx, nonblocking, 0, b)
}

// IReadAt starts a [File.ReadAt].
func (f *File) IReadAt(ctx context.Context, offset int64, b Buffer) (*Request, error) {
	return f.start(ctx, explicitOffset|nonblocking, offset, b)
}

// IReadAll starts a [File.ReadAll] without waiting for the other ranks.
// The pointer moves at once, by the whole request.
func (f *File) IReadAll(ctx context.Context, b Buffer) (*Request, error) {
	return f.start(ctx, collective|nonblocking, 0, b)
}

// IReadAtAll starts a [File.ReadAtAll] without waiting for the other ranks.
func (f *File) IReadAtAll(ctx context.Context, offset int64, b Buffer) (*Request, error) {
	return f.start(ctx, explicitOffset|collective|nonblocking, offset, b)
}

// IReadShared starts a [File.ReadShared].
// The pointer moves at once, by the whole request.
func (f *File) IReadShared(ctx context.Context, b Buffer) (*Request, error) {
	return f.start(ctx, sharedPointer|nonblocking, 0, b)
}

// ReadAllBegin starts a [File.ReadAll]. A file has one split collective at a time.
func (f *File) ReadAllBegin(ctx context.Context, b Buffer) error {
	return f.beginSplit(ctx, collective|split, 0, b)
}

// ReadAllEnd waits for the access that [File.ReadAllBegin] started.
func (f *File) ReadAllEnd(ctx context.Context) (Status, error) {
	return f.endSplit(ctx, collective|split)
}

// ReadAtAllBegin starts a [File.ReadAtAll]. A file has one split collective at a time.
func (f *File) ReadAtAllBegin(ctx context.Context, offset int64, b Buffer) error {
	return f.beginSplit(ctx, explicitOffset|collective|split, offset, b)
}

// ReadAtAllEnd waits for the access that [File.ReadAtAllBegin] started.
func (f *File) ReadAtAllEnd(ctx context.Context) (Status, error) {
	return f.endSplit(ctx, explicitOffset|collective|split)
}

// ReadOrderedBegin starts a [File.ReadOrdered]. A file has one split collective at a time.
func (f *File) ReadOrderedBegin(ctx context.Context, b Buffer) error {
	return f.beginSplit(ctx, sharedPointer|collective|split, 0, b)
}

// ReadOrderedEnd waits for the access that [File.ReadOrderedBegin] started.
func (f *File) ReadOrderedEnd(ctx context.Context) (Status, error) {
	return f.endSplit(ctx, sharedPointer|collective|split)
}
