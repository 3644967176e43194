package gorun

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
	"github.com/gompio/gompio/internal/datatype/typeexpr"
	"github.com/gompio/gompio/mpiio"
)

// An interpreter makes one rank's calls in one scenario.
type interpreter struct {
	ctx    context.Context
	ranks  *comm.Comm
	self   *comm.Comm
	driver driver.Driver
	path   string
	hints  mpiio.Info
	// oneClient says that all ranks reach the file through the same cache.
	oneClient bool

	files    [scenario.MaxHandles]*mpiio.File
	requests [scenario.MaxRequests + 1]*transfer
}

// do makes one call. It gives no result if the scenario itself cannot go on.
func (p *interpreter) do(op *scenario.Op) (trace.Result, error) {
	result := trace.Result{}
	var err error
	switch op.Verb {
	case "file", "truncate", "inspect", "barrier", "send", "recv":
		if err = p.arrange(op, result); err != nil {
			return nil, fmt.Errorf("rank %d, %.80s: %w", p.ranks.Rank(), op.Text, err)
		}
	case "type":
		err = describe(op.Type, result)
	case "delete":
		err = mpiio.Delete(p.path, p.options(p.hints)...)
	case "open":
		err = p.open(op)
	default:
		if err = mpiio.ErrFile; p.files[op.Handle] != nil {
			err = p.call(p.files[op.Handle], op, result)
		}
	}
	if err != nil {
		result = trace.Result{"error": strings.TrimPrefix(mpiio.ClassOf(err).String(), "MPI_")}
	}
	return result, err
}

// arrange runs the statements that are not under test.
func (p *interpreter) arrange(op *scenario.Op, result trace.Result) error {
	switch op.Verb {
	case "barrier":
		return p.ranks.Barrier(p.ctx)
	case "send":
		return p.ranks.Send(p.ctx, int(op.Number), 0, []byte{1})
	case "recv":
		_, err := p.ranks.Recv(p.ctx, int(op.Number), 0, []byte{0})
		return err
	case "inspect":
		return p.inspect(result)
	case "truncate":
		return p.replace(op.Number, nil)
	}
	if op.Data == nil {
		return p.remove()
	}
	return p.replace(0, op.Data.Bytes)
}

func (p *interpreter) cleanUp() {
	if p.ctx.Err() != nil {
		_ = p.ranks.Barrier(p.ctx) // a call on an ended context fails the other ranks' calls too
	}
	for _, file := range p.files {
		if file != nil {
			_ = file.Close(p.ctx) // only a failed scenario leaves a file open
		}
	}
	if p.self != nil {
		_ = p.self.Free()
	}
	if p.ranks.Rank() == 0 {
		_ = p.remove()
	}
}

func (p *interpreter) options(hints mpiio.Info) []mpiio.Option {
	options := []mpiio.Option{mpiio.WithInfo(hints)}
	if p.driver != nil {
		options = append(options, mpiio.WithDriver(p.driver))
	}
	return options
}

var modes = map[string]mpiio.Mode{
	"rdonly": mpiio.ReadOnly, "wronly": mpiio.WriteOnly, "rdwr": mpiio.ReadWrite, "create": mpiio.Create, "excl": mpiio.Exclusive,
	"delete_on_close": mpiio.DeleteOnClose, "unique_open": mpiio.UniqueOpen, "sequential": mpiio.Sequential, "append": mpiio.Append,
}

func (p *interpreter) open(op *scenario.Op) (err error) {
	var mode mpiio.Mode
	for _, name := range op.Modes {
		mode |= modes[name]
	}
	ranks := p.ranks
	if op.Self {
		if p.self == nil {
			if p.self, err = ranks.Split(p.ctx, ranks.Rank(), 0); err != nil {
				return err
			}
		}
		ranks = p.self
	}
	p.files[op.Handle], err = mpiio.Open(p.ctx, ranks, p.path, mode, p.options(op.AllHints(p.hints))...)
	return err
}

var whences = map[string]int{"set": io.SeekStart, "cur": io.SeekCurrent, "end": io.SeekEnd}

func (p *interpreter) call(f *mpiio.File, op *scenario.Op, result trace.Result) (err error) {
	switch {
	case op.Access != nil:
		return p.access(f, op, result)
	case op.Started != nil:
		return p.finish(f, op.Started.Request, op.Verb == "poll", result)
	}
	switch op.Verb {
	case "close":
		p.files[op.Handle] = nil
		return f.Close(p.ctx)
	case "sync":
		return f.Sync(p.ctx)
	case "fence":
		return cmp.Or(f.Sync(p.ctx), p.ranks.Barrier(p.ctx), f.Sync(p.ctx))
	case "set_view":
		return p.setView(f, op)
	case "set_size":
		return f.SetSize(p.ctx, op.Number)
	case "preallocate":
		return f.Preallocate(p.ctx, op.Number)
	case "set_atomicity":
		return f.SetAtomicity(p.ctx, op.Number == 1)
	case "set_info":
		return f.SetInfo(p.ctx, op.Hints)
	case "seek":
		_, err = f.Seek(op.Number, whences[op.Whence])
	case "seek_shared":
		_, err = f.SeekShared(p.ctx, op.Number, whences[op.Whence])
	default:
		err = p.query(f, op, result)
	}
	return err
}

func (p *interpreter) query(f *mpiio.File, op *scenario.Op, result trace.Result) error {
	give := func(n int64, err error) error {
		result[op.Field()] = trace.Int(n)
		return err
	}
	switch op.Verb {
	case "get_position":
		return give(f.Position())
	case "get_position_shared":
		return give(f.PositionShared(p.ctx))
	case "get_byte_offset":
		return give(f.ByteOffset(op.Number))
	case "get_size":
		return give(f.Size())
	case "get_group":
		return give(int64(f.Group().Size()), nil)
	case "get_atomicity":
		return give(flag(f.Atomicity()), nil)
	case "get_type_extent":
		t, err := build(op.Type)
		if err != nil {
			return err
		}
		return give(f.TypeExtent(t))
	case "get_amode":
		result["amode"] = strings.Join(slices.DeleteFunc(slices.Clone(scenario.Modes), func(name string) bool { return f.Mode()&modes[name] == 0 }), "+")
	case "get_view":
		describeView(f.View(), result)
	case "get_info":
		if f.Info() == nil {
			return mpiio.ErrInfo
		}
	}
	return nil
}

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func build(t *scenario.Type) (*datatype.Type, error) {
	built, err := typeexpr.Build(t.Type)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", mpiio.ErrType, err)
	}
	return built, nil
}

func (p *interpreter) setView(f *mpiio.File, op *scenario.Op) (err error) {
	view := mpiio.View{Displacement: op.Number, Datarep: op.Datarep}
	if op.Number == scenario.Current {
		view.Displacement = mpiio.DisplacementCurrent
	}
	if view.Etype, err = build(op.Etype); err != nil {
		return err
	}
	if view.Filetype, err = build(op.Type); err != nil {
		return err
	}
	return f.SetView(p.ctx, view, mpiio.WithInfo(op.Hints))
}

func describe(t *scenario.Type, result trace.Result) error {
	built, err := build(t)
	if err != nil {
		return err
	}
	lower, extent := built.Extent()
	result["size"], result["lb"], result["extent"] = trace.Int(built.Size()), trace.Int(lower), trace.Int(extent)
	return nil
}

func describeView(view mpiio.View, result trace.Result) {
	_, extent := view.Filetype.Extent()
	result["disp"], result["datarep"] = trace.Int(view.Displacement), strings.ToLower(cmp.Or(view.Datarep, "native"))
	result["etype_size"], result["filetype_size"] = trace.Int(view.Etype.Size()), trace.Int(view.Filetype.Size())
	result["filetype_extent"] = trace.Int(extent)
}
