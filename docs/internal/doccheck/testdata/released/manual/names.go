// Package heat uses each name that the released manual shows, as a program written for the release may.
package heat

import (
	"context"
	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/comm/transporttest"
	"github.com/gompio/gompio/conformance"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/driver/drivertest"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/mpiio"
	"github.com/spf13/afero"
	"iter"
	"unsafe"
)

// Package checkpoint

var _ checkpoint.Block
var _ []int = checkpoint.Block{}.Shape
var _ []int = checkpoint.Block{}.Start
var _ []int = checkpoint.Block{}.Count
var _ int = checkpoint.Block{}.Ghost

func _(x *checkpoint.Block) iter.Seq2[int, []int] { return x.Cells() }
func _(x *checkpoint.Block) int                   { return x.Len() }
func _(c *comm.Comm, shape []int, ghost int) checkpoint.Block {
	return checkpoint.Decompose(c, shape, ghost)
}

var _ error = checkpoint.ErrCorrupt
var _ error = checkpoint.ErrMismatch

func _(ctx context.Context, c *comm.Comm, name string, block checkpoint.Block, data []float64, options ...mpiio.Option) (mpiio.Stats, error) {
	return checkpoint.Load[float64](ctx, c, name, block, data, options...)
}
func _(ctx context.Context, c *comm.Comm, name string, block checkpoint.Block, data []float64, options ...mpiio.Option) (mpiio.Stats, error) {
	return checkpoint.Save[float64](ctx, c, name, block, data, options...)
}
func _(ctx context.Context, c *comm.Comm, name string, options ...mpiio.Option) ([]int, error) {
	return checkpoint.Shape(ctx, c, name, options...)
}
func _(ctx context.Context, c *comm.Comm, name string, block checkpoint.Block, data []float64, options ...mpiio.Option) (*checkpoint.Pending, error) {
	return checkpoint.StartSave[float64](ctx, c, name, block, data, options...)
}

// Package comm

var _ comm.Comm

func _(x *comm.Comm, ctx context.Context) error               { return x.Barrier(ctx) }
func _(x *comm.Comm, ctx context.Context) (*comm.Comm, error) { return x.Dup(ctx) }
func _(x *comm.Comm) error                                    { return x.Free() }
func _(x *comm.Comm) string                                   { return x.Provider() }
func _(x *comm.Comm) int                                      { return x.Rank() }
func _(x *comm.Comm, ctx context.Context, from int, tag int, buf []byte) (int, error) {
	return x.Recv(ctx, from, tag, buf)
}
func _(x *comm.Comm, ctx context.Context, to int, tag int, data []byte) error {
	return x.Send(ctx, to, tag, data)
}
func _(x *comm.Comm) int { return x.Size() }
func _(x *comm.Comm, ctx context.Context, color int, key int) (*comm.Comm, error) {
	return x.Split(ctx, color, key)
}
func _(t comm.Transport) (*comm.Comm, error) { return comm.New(t) }

var _ comm.Provider = interface {
	Join(ctx context.Context) (comm.Transport, error)
}(nil)
var _ comm.RankError
var _ int = comm.RankError{}.Rank
var _ error = comm.RankError{}.Err

func _(x *comm.RankError) string     { return x.Error() }
func _(name string, p comm.Provider) { comm.Register(name, p) }
func _(ctx context.Context, ranks int, body func(context.Context, *comm.Comm) error) error {
	return comm.Run(ctx, ranks, body)
}
func _(ctx context.Context, ranks int, body func(context.Context, *comm.Comm) error, options ...comm.LocalOption) error {
	return comm.RunLocal(ctx, ranks, body, options...)
}

var _ comm.Transport = interface {
	Rank() int
	Recv(from int, tag int, buf []byte) error
	Send(to int, tag int, data []byte) error
	Size() int
}(nil)

func _(node func(rank int) int) comm.LocalOption { return comm.WithNodes(node) }

// Package comm/transporttest

func _(ctx context.Context, c *comm.Comm) error { return transporttest.Check(ctx, c) }

// Package conformance

func _(ctx context.Context, config conformance.Config) (conformance.Summary, error) {
	return conformance.Check(ctx, config)
}
func _(ctx context.Context, job *comm.Comm, config conformance.Config) (conformance.Summary, error) {
	return conformance.CheckJob(ctx, job, config)
}

var _ conformance.Config
var _ string = conformance.Config{}.Dir
var _ driver.Driver = conformance.Config{}.Driver
var _ uint64 = conformance.Config{}.HintSeed

// Package datatype

var _ *datatype.Type = datatype.Byte
var _ *datatype.Type = datatype.Char

func _(count int64, old *datatype.Type) (*datatype.Type, error) {
	return datatype.Contiguous(count, old)
}

var _ *datatype.Type = datatype.Count

func _(ranks int, rank int, dims []datatype.Dimension, order datatype.Order, old *datatype.Type) (*datatype.Type, error) {
	return datatype.Darray(ranks, rank, dims, order, old)
}

var _ datatype.Dimension
var _ int64 = datatype.Dimension{}.Size
var _ datatype.Distribution = datatype.Dimension{}.Distribution
var _ int64 = datatype.Dimension{}.Block
var _ int = datatype.Dimension{}.Ranks
var _ datatype.Distribution = datatype.DistributeBlock
var _ datatype.Distribution = datatype.DistributeCyclic
var _ datatype.Distribution = datatype.DistributeNone
var _ *datatype.Type = datatype.Double

func _(old *datatype.Type) (*datatype.Type, error) { return datatype.Dup(old) }

var _ error = datatype.ErrInvalid
var _ error = datatype.ErrOverflow
var _ error = datatype.ErrTooDeep
var _ *datatype.Type = datatype.Float64

func _(blockLengths []int64, displacements []int64, old *datatype.Type) (*datatype.Type, error) {
	return datatype.HIndexed(blockLengths, displacements, old)
}
func _(blockLength int64, displacements []int64, old *datatype.Type) (*datatype.Type, error) {
	return datatype.HIndexedBlock(blockLength, displacements, old)
}
func _(count int64, blockLength int64, stride int64, old *datatype.Type) (*datatype.Type, error) {
	return datatype.HVector(count, blockLength, stride, old)
}
func _(blockLengths []int64, displacements []int64, old *datatype.Type) (*datatype.Type, error) {
	return datatype.Indexed(blockLengths, displacements, old)
}
func _(blockLength int64, displacements []int64, old *datatype.Type) (*datatype.Type, error) {
	return datatype.IndexedBlock(blockLength, displacements, old)
}

var _ *datatype.Type = datatype.Int
var _ *datatype.Type = datatype.Int32
var _ *datatype.Type = datatype.Int64
var _ *datatype.Type = datatype.Long
var _ int64 = datatype.MaxDepth

func _(t *datatype.Type, err error) *datatype.Type { return datatype.Must(t, err) }
func _(mpiName string) (*datatype.Type, bool)      { return datatype.Named(mpiName) }
func _() (*datatype.Type, error)                   { return datatype.Of[float64]() }

var _ datatype.Order = datatype.OrderC
var _ datatype.Order = datatype.OrderFortran

func _(old *datatype.Type, lowerBound int64, extent int64) (*datatype.Type, error) {
	return datatype.Resized(old, lowerBound, extent)
}
func _(blockLengths []int64, displacements []int64, types []*datatype.Type) (*datatype.Type, error) {
	return datatype.Struct(blockLengths, displacements, types)
}
func _(sizes []int64, subsizes []int64, starts []int64, order datatype.Order, old *datatype.Type) (*datatype.Type, error) {
	return datatype.Subarray(sizes, subsizes, starts, order, old)
}

var _ datatype.Type

func _(x *datatype.Type) (int64, int64)          { return x.Extent() }
func _(x *datatype.Type) iter.Seq2[int64, int64] { return x.Runs() }
func _(x *datatype.Type) int64                   { return x.Size() }
func _(x *datatype.Type) string                  { return x.String() }
func _(x *datatype.Type) (int64, int64)          { return x.TrueExtent() }
func _(count int64, blockLength int64, stride int64, old *datatype.Type) (*datatype.Type, error) {
	return datatype.Vector(count, blockLength, stride, old)
}

// Package fs/aferofs

func _(files afero.Fs) driver.Driver { return aferofs.New(files) }

// Package fs/driver

var _ driver.Detector = interface {
	Detect(name string) bool
}(nil)
var _ driver.Driver = interface {
	Name() string
	Open(name string, options driver.OpenOptions) (driver.File, error)
	Remove(name string) error
	Rename(oldName string, newName string) error
}(nil)
var _ driver.File = interface {
	Allocate(size int64) error
	Close() error
	ReadAt(p []byte, offset int64) (int, error)
	Size() (int64, error)
	Sync() error
	Traits() driver.Traits
	Truncate(size int64) error
	WriteAt(p []byte, offset int64) (int, error)
}(nil)
var _ driver.Locker = interface {
	Lock(ctx context.Context, offset int64, length int64, exclusive bool) error
	Unlock(offset int64, length int64) error
}(nil)

func _(d driver.Driver) { driver.Register(d) }

var _ driver.Reserver = interface {
	Reserve(offset int64, length int64)
}(nil)
var _ driver.Traits
var _ driver.Vectored = interface {
	ReadvAt(buffers [][]byte, offset int64) (int, error)
	WritevAt(buffers [][]byte, offset int64) (int, error)
}(nil)

// Package fs/driver/drivertest

var _ drivertest.Target
var _ driver.Driver = drivertest.Target{}.Driver
var _ string = drivertest.Target{}.Directory
var _ string = drivertest.Target{}.OtherDirectory

func _(target drivertest.Target) error { return drivertest.Test(target) }

// Package fs/ufs

func _() driver.Driver { return ufs.New() }

// Package mpiio

var _ mpiio.Mode = mpiio.Append
var _ mpiio.Buffer

func _(x *mpiio.Buffer, position int64, count int64) iter.Seq2[*datatype.Type, []byte] {
	return x.Elements(position, count)
}
func _(x *mpiio.Buffer) *datatype.Type { return x.Type() }

var _ mpiio.Class

func _(x *mpiio.Class) string { return x.Error() }
func _(x *mpiio.Class) string { return x.String() }
func _(err error) mpiio.Class { return mpiio.ClassOf(err) }

var _ mpiio.Mode = mpiio.Create
var _ mpiio.Datarep
var _ func(ctx context.Context, memory mpiio.Buffer, file []byte, position int64, count int64) error = mpiio.Datarep{}.Read
var _ func(ctx context.Context, memory mpiio.Buffer, file []byte, position int64, count int64) error = mpiio.Datarep{}.Write
var _ func(basic *datatype.Type) (int64, error) = mpiio.Datarep{}.Extent

func _(name string, options ...mpiio.Option) error { return mpiio.Delete(name, options...) }

var _ mpiio.Mode = mpiio.DeleteOnClose
var _ int64 = mpiio.DisplacementCurrent
var _ mpiio.Class = mpiio.ErrAccess
var _ mpiio.Class = mpiio.ErrAmode
var _ mpiio.Class = mpiio.ErrArg
var _ mpiio.Class = mpiio.ErrBadFile
var _ mpiio.Class = mpiio.ErrBuffer
var _ mpiio.Class = mpiio.ErrConversion
var _ mpiio.Class = mpiio.ErrCount
var _ mpiio.Class = mpiio.ErrDupDatarep
var _ mpiio.Class = mpiio.ErrFile
var _ mpiio.Class = mpiio.ErrFileExists
var _ mpiio.Class = mpiio.ErrFileInUse
var _ mpiio.Class = mpiio.ErrIO
var _ mpiio.Class = mpiio.ErrInfo
var _ mpiio.Class = mpiio.ErrInfoValue
var _ mpiio.Class = mpiio.ErrIntern
var _ mpiio.Class = mpiio.ErrNoMem
var _ mpiio.Class = mpiio.ErrNoSpace
var _ mpiio.Class = mpiio.ErrNoSuchFile
var _ mpiio.Class = mpiio.ErrNotSame
var _ mpiio.Class = mpiio.ErrOther
var _ mpiio.Class = mpiio.ErrProcAborted
var _ mpiio.Class = mpiio.ErrQuota
var _ mpiio.Class = mpiio.ErrReadOnly
var _ mpiio.Class = mpiio.ErrRequest
var _ mpiio.Class = mpiio.ErrType
var _ mpiio.Class = mpiio.ErrUnsupportedDatarep
var _ mpiio.Class = mpiio.ErrUnsupportedOperation
var _ mpiio.Error
var _ string = mpiio.Error{}.Call
var _ string = mpiio.Error{}.File
var _ int = mpiio.Error{}.Rank
var _ int64 = mpiio.Error{}.Offset
var _ mpiio.Class = mpiio.Error{}.Class
var _ error = mpiio.Error{}.Err

func _(x *mpiio.Error) string { return x.Error() }

var _ mpiio.Mode = mpiio.Exclusive
var _ mpiio.File

func _(x *mpiio.File) bool                         { return x.Atomicity() }
func _(x *mpiio.File, offset int64) (int64, error) { return x.ByteOffset(offset) }
func _(x *mpiio.File, ctx context.Context) error   { return x.Close(ctx) }
func _(x *mpiio.File) *comm.Comm                   { return x.Group() }
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) (*mpiio.Request, error) {
	return x.IRead(ctx, b)
}
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) (*mpiio.Request, error) {
	return x.IReadAll(ctx, b)
}
func _(x *mpiio.File, ctx context.Context, offset int64, b mpiio.Buffer) (*mpiio.Request, error) {
	return x.IReadAt(ctx, offset, b)
}
func _(x *mpiio.File, ctx context.Context, offset int64, b mpiio.Buffer) (*mpiio.Request, error) {
	return x.IReadAtAll(ctx, offset, b)
}
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) (*mpiio.Request, error) {
	return x.IReadShared(ctx, b)
}
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) (*mpiio.Request, error) {
	return x.IWrite(ctx, b)
}
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) (*mpiio.Request, error) {
	return x.IWriteAll(ctx, b)
}
func _(x *mpiio.File, ctx context.Context, offset int64, b mpiio.Buffer) (*mpiio.Request, error) {
	return x.IWriteAt(ctx, offset, b)
}
func _(x *mpiio.File, ctx context.Context, offset int64, b mpiio.Buffer) (*mpiio.Request, error) {
	return x.IWriteAtAll(ctx, offset, b)
}
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) (*mpiio.Request, error) {
	return x.IWriteShared(ctx, b)
}
func _(x *mpiio.File) mpiio.Info                             { return x.Info() }
func _(x *mpiio.File) mpiio.Mode                             { return x.Mode() }
func _(x *mpiio.File) (int64, error)                         { return x.Position() }
func _(x *mpiio.File, ctx context.Context) (int64, error)    { return x.PositionShared(ctx) }
func _(x *mpiio.File, ctx context.Context, size int64) error { return x.Preallocate(ctx, size) }
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) (mpiio.Status, error) {
	return x.Read(ctx, b)
}
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) (mpiio.Status, error) {
	return x.ReadAll(ctx, b)
}
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) error { return x.ReadAllBegin(ctx, b) }
func _(x *mpiio.File, ctx context.Context) (mpiio.Status, error) { return x.ReadAllEnd(ctx) }
func _(x *mpiio.File, ctx context.Context, offset int64, b mpiio.Buffer) (mpiio.Status, error) {
	return x.ReadAt(ctx, offset, b)
}
func _(x *mpiio.File, ctx context.Context, offset int64, b mpiio.Buffer) (mpiio.Status, error) {
	return x.ReadAtAll(ctx, offset, b)
}
func _(x *mpiio.File, ctx context.Context, offset int64, b mpiio.Buffer) error {
	return x.ReadAtAllBegin(ctx, offset, b)
}
func _(x *mpiio.File, ctx context.Context) (mpiio.Status, error) { return x.ReadAtAllEnd(ctx) }
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) (mpiio.Status, error) {
	return x.ReadOrdered(ctx, b)
}
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) error { return x.ReadOrderedBegin(ctx, b) }
func _(x *mpiio.File, ctx context.Context) (mpiio.Status, error) { return x.ReadOrderedEnd(ctx) }
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) (mpiio.Status, error) {
	return x.ReadShared(ctx, b)
}
func _(x *mpiio.File, offset int64, whence int) (int64, error) { return x.Seek(offset, whence) }
func _(x *mpiio.File, ctx context.Context, offset int64, whence int) (int64, error) {
	return x.SeekShared(ctx, offset, whence)
}
func _(x *mpiio.File, ctx context.Context, atomic bool) error     { return x.SetAtomicity(ctx, atomic) }
func _(x *mpiio.File, ctx context.Context, info mpiio.Info) error { return x.SetInfo(ctx, info) }
func _(x *mpiio.File, ctx context.Context, size int64) error      { return x.SetSize(ctx, size) }
func _(x *mpiio.File, ctx context.Context, given mpiio.View, options ...mpiio.Option) error {
	return x.SetView(ctx, given, options...)
}
func _(x *mpiio.File) (int64, error)                    { return x.Size() }
func _(x *mpiio.File) mpiio.Stats                       { return x.Stats() }
func _(x *mpiio.File, ctx context.Context) mpiio.Stream { return x.Stream(ctx) }
func _(x *mpiio.File, ctx context.Context) error        { return x.Sync(ctx) }
func _(x *mpiio.File, t *datatype.Type) (int64, error)  { return x.TypeExtent(t) }
func _(x *mpiio.File) mpiio.View                        { return x.View() }
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) (mpiio.Status, error) {
	return x.Write(ctx, b)
}
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) (mpiio.Status, error) {
	return x.WriteAll(ctx, b)
}
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) error { return x.WriteAllBegin(ctx, b) }
func _(x *mpiio.File, ctx context.Context) (mpiio.Status, error) { return x.WriteAllEnd(ctx) }
func _(x *mpiio.File, ctx context.Context, offset int64, b mpiio.Buffer) (mpiio.Status, error) {
	return x.WriteAt(ctx, offset, b)
}
func _(x *mpiio.File, ctx context.Context, offset int64, b mpiio.Buffer) (mpiio.Status, error) {
	return x.WriteAtAll(ctx, offset, b)
}
func _(x *mpiio.File, ctx context.Context, offset int64, b mpiio.Buffer) error {
	return x.WriteAtAllBegin(ctx, offset, b)
}
func _(x *mpiio.File, ctx context.Context) (mpiio.Status, error) { return x.WriteAtAllEnd(ctx) }
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) (mpiio.Status, error) {
	return x.WriteOrdered(ctx, b)
}
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) error { return x.WriteOrderedBegin(ctx, b) }
func _(x *mpiio.File, ctx context.Context) (mpiio.Status, error) { return x.WriteOrderedEnd(ctx) }
func _(x *mpiio.File, ctx context.Context, b mpiio.Buffer) (mpiio.Status, error) {
	return x.WriteShared(ctx, b)
}

var _ mpiio.Info
var _ mpiio.Mode

func _(x *mpiio.Mode) string { return x.String() }
func _(ctx context.Context, c *comm.Comm, name string, mode mpiio.Mode, options ...mpiio.Option) (*mpiio.File, error) {
	return mpiio.Open(ctx, c, name, mode, options...)
}
func _(base unsafe.Pointer, count int64, t *datatype.Type) mpiio.Buffer {
	return mpiio.Pointer(base, count, t)
}

var _ mpiio.Mode = mpiio.ReadOnly
var _ mpiio.Mode = mpiio.ReadWrite

func _(name string, rep mpiio.Datarep) error { return mpiio.RegisterDatarep(name, rep) }

var _ mpiio.Request

func _(x *mpiio.Request) (mpiio.Status, bool, error)                { return x.Test() }
func _(x *mpiio.Request, ctx context.Context) (mpiio.Status, error) { return x.Wait(ctx) }

var _ mpiio.Mode = mpiio.Sequential

func _(data []float64) mpiio.Buffer { return mpiio.Slice[float64](data) }

var _ mpiio.Stats

func _(x *mpiio.Stats) string { return x.String() }

var _ mpiio.Status
var _ int64 = mpiio.Status{}.Bytes

func _(x *mpiio.Status, t *datatype.Type) (int64, bool) { return x.Count(t) }
func _(x *mpiio.Status, t *datatype.Type) int64         { return x.Elements(t) }

var _ mpiio.Stream

func _(x *mpiio.Stream, p []byte) (int, error)                   { return x.Read(p) }
func _(x *mpiio.Stream, p []byte, offset int64) (int, error)     { return x.ReadAt(p, offset) }
func _(x *mpiio.Stream, offset int64, whence int) (int64, error) { return x.Seek(offset, whence) }
func _(x *mpiio.Stream, p []byte) (int, error)                   { return x.Write(p) }
func _(x *mpiio.Stream, p []byte, offset int64) (int, error)     { return x.WriteAt(p, offset) }

var _ mpiio.Class = mpiio.Success

func _(data []float64, count int64, t *datatype.Type) mpiio.Buffer {
	return mpiio.Typed[float64](data, count, t)
}

var _ mpiio.Mode = mpiio.UniqueOpen
var _ mpiio.View
var _ int64 = mpiio.View{}.Displacement
var _ *datatype.Type = mpiio.View{}.Etype
var _ *datatype.Type = mpiio.View{}.Filetype
var _ string = mpiio.View{}.Datarep

func _(d driver.Driver) mpiio.Option { return mpiio.WithDriver(d) }
func _(info mpiio.Info) mpiio.Option { return mpiio.WithInfo(info) }

var _ mpiio.Mode = mpiio.WriteOnly
