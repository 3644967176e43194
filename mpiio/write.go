package mpiio

import "context"

// Write writes at this rank's file pointer, and moves the pointer past what it wrote.
func (f *File) Write(ctx context.Context, b Buffer) (Status, error) {
	return f.access(ctx, writes, 0, b)
}

// WriteAt writes at an offset of the view, in etypes, and moves no file pointer.
func (f *File) WriteAt(ctx context.Context, offset int64, b Buffer) (Status, error) {
	return f.access(ctx, writes|explicitOffset, offset, b)
}

// WriteAll is the collective form of [File.Write].
func (f *File) WriteAll(ctx context.Context, b Buffer) (Status, error) {
	return f.access(ctx, writes|collective, 0, b)
}

// WriteAtAll is the collective form of [File.WriteAt].
func (f *File) WriteAtAll(ctx context.Context, offset int64, b Buffer) (Status, error) {
	return f.access(ctx, writes|explicitOffset|collective, offset, b)
}

// WriteShared writes at the shared file pointer, and moves the pointer by the whole request.
func (f *File) WriteShared(ctx context.Context, b Buffer) (Status, error) {
	return f.access(ctx, writes|sharedPointer, 0, b)
}

// WriteOrdered is collective, and writes at the shared file pointer in the order of the ranks.
func (f *File) WriteOrdered(ctx context.Context, b Buffer) (Status, error) {
	return f.access(ctx, writes|sharedPointer|collective, 0, b)
}

// IWrite starts a [File.Write].
// The pointer moves at once, by the whole request.
func (f *File) IWrite(ctx context.Context, b Buffer) (*Request, error) {
	return f.start(ctx, writes|nonblocking, 0, b)
}

// IWriteAt starts a [File.WriteAt].
func (f *File) IWriteAt(ctx context.Context, offset int64, b Buffer) (*Request, error) {
	return f.start(ctx, writes|explicitOffset|nonblocking, offset, b)
}

// IWriteAll starts a [File.WriteAll] without waiting for the other ranks.
// The pointer moves at once, by the whole request.
func (f *File) IWriteAll(ctx context.Context, b Buffer) (*Request, error) {
	return f.start(ctx, writes|collective|nonblocking, 0, b)
}

// IWriteAtAll starts a [File.WriteAtAll] without waiting for the other ranks.
func (f *File) IWriteAtAll(ctx context.Context, offset int64, b Buffer) (*Request, error) {
	return f.start(ctx, writes|explicitOffset|collective|nonblocking, offset, b)
}

// IWriteShared starts a [File.WriteShared].
// The pointer moves at once, by the whole request.
func (f *File) IWriteShared(ctx context.Context, b Buffer) (*Request, error) {
	return f.start(ctx, writes|sharedPointer|nonblocking, 0, b)
}

// WriteAllBegin starts a [File.WriteAll]. A file has one split collective at a time.
func (f *File) WriteAllBegin(ctx context.Context, b Buffer) error {
	return f.beginSplit(ctx, writes|collective|split, 0, b)
}

// WriteAllEnd waits for the access that [File.WriteAllBegin] started.
func (f *File) WriteAllEnd(ctx context.Context) (Status, error) {
	return f.endSplit(ctx, writes|collective|split)
}

// WriteAtAllBegin starts a [File.WriteAtAll]. A file has one split collective at a time.
func (f *File) WriteAtAllBegin(ctx context.Context, offset int64, b Buffer) error {
	return f.beginSplit(ctx, writes|explicitOffset|collective|split, offset, b)
}

// WriteAtAllEnd waits for the access that [File.WriteAtAllBegin] started.
func (f *File) WriteAtAllEnd(ctx context.Context) (Status, error) {
	return f.endSplit(ctx, writes|explicitOffset|collective|split)
}

// WriteOrderedBegin starts a [File.WriteOrdered]. A file has one split collective at a time.
func (f *File) WriteOrderedBegin(ctx context.Context, b Buffer) error {
	return f.beginSplit(ctx, writes|sharedPointer|collective|split, 0, b)
}

// WriteOrderedEnd waits for the access that [File.WriteOrderedBegin] started.
func (f *File) WriteOrderedEnd(ctx context.Context) (Status, error) {
	return f.endSplit(ctx, writes|sharedPointer|collective|split)
}
