package model

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/gompio/gompio/internal/conformance/plaintype"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
)

// A transfer moves the elements of one access between memory and the file.
type transfer struct {
	evaluation
	view    *view
	inFile  *plaintype.Map // the memory type, with the element sizes of the file
	start   int64          // data bytes of the view before the first element
	memory  []byte
	stale   []byte // the memory of a read that missed other ranks' writes
	levels  []Level
	offsets []int64 // the file bytes touched

	elements, memoryBytes, fileBytes int64 // moved so far
}

func (c evaluation) access(h *handle) (Expectation, error) {
	op, access := c.op, c.op.Access
	inFile, err := h.view.inFile(op.Type)
	if err != nil {
		return nil, err
	}
	size := op.Count * inFile.Size
	if class, why := c.forbidden(h, size); class != "" {
		if op.Request != 0 {
			return nil, errors.New(why)
		}
		return c.erroneous(class, why)
	}
	p, asked := c.pointer(h), size/h.view.etype.Size
	if err := c.mayAccess(h, p, asked); err != nil {
		return nil, err
	}
	t := &transfer{evaluation: c, view: h.view, inFile: inFile, start: p.at * h.view.etype.Size}
	e, err := t.run(size)
	if err != nil {
		return nil, err
	}
	c.advance(h, p, asked, t.fileBytes/h.view.etype.Size)
	if op.Request == 0 {
		return e, nil
	}
	c.pending[op], h.split = e, h.split || access.Timing == scenario.Split
	h.requests++
	return success(), nil
}

func (c evaluation) forbidden(h *handle, size int64) (class, why string) {
	switch access := c.op.Access; {
	case access.Write && h.has("rdonly"):
		return "ERR_READ_ONLY", "a read-only handle cannot write"
	case !access.Write && h.has("wronly"):
		return "ERR_ACCESS", "a write-only handle cannot read"
	case access.Pointer != scenario.Shared && h.has("sequential"):
		return "ERR_UNSUPPORTED_OPERATION", "a sequential file is accessed only through the shared pointer"
	case c.op.Number < 0:
		return "ERR_ARG", "an offset is not negative"
	case size%h.view.etype.Size != 0:
		return "ERR_IO", "an access moves whole etypes"
	}
	return "", ""
}

func (c evaluation) pointer(h *handle) *pointer {
	switch c.op.Access.Pointer {
	case scenario.Explicit:
		return &pointer{at: c.op.Number}
	case scenario.Shared:
		return h.shared
	}
	return &h.individual
}

func (c evaluation) mayAccess(h *handle, p *pointer, asked int64) error {
	var errs [3]error
	if asked > 0 {
		errs[0] = h.view.reaches(p.at + asked)
	}
	shared := c.op.Access.Pointer == scenario.Shared
	inOrdered := shared && c.op.Access.Collective && !h.self && c.rank > 0 // its offset comes from the counts
	readsNothing := p.level != Required && !c.op.Access.Write && h.view.offset(p.least*h.view.etype.Size) >= c.file.size
	if !inOrdered && !readsNothing {
		errs[1] = p.usable()
	}
	if shared {
		errs[2] = cmp.Or(c.sameViews(h), c.orderDoesNotMatter())
	}
	return cmp.Or(errs[:]...)
}

// racing reports whether other ranks use the shared pointer in the same step, in no set order.
func (c evaluation) racing() bool {
	if c.op.Access.Pointer != scenario.Shared || c.op.Access.Collective || c.handles[c.op.Handle][0].self || c.op.Count == 0 {
		return false
	}
	for rank, op := range c.all {
		if rank != c.rank && op != nil && op.Count > 0 {
			return true
		}
	}
	return false
}

func (c evaluation) orderDoesNotMatter() error {
	if !c.racing() {
		return nil
	}
	for _, op := range c.all {
		if op != nil && op.Count > 0 && (!op.Access.Write || op.Text != c.op.Text || op.Count != c.op.Count || !bytes.Equal(op.Data.Bytes, c.op.Data.Bytes)) {
			return errors.New("ranks that use the shared pointer at once must all write the same data; otherwise let them take turns")
		}
	}
	return nil
}

func (c evaluation) complete(h *handle) Expectation {
	started := c.op.Started
	h.requests--
	h.split = h.split && started.Access.Timing != scenario.Split
	c.order.complete(sequence{c.rank, started.Handle, started.Request})
	return c.pending[started]
}

func (t *transfer) run(size int64) (Expectation, error) {
	op := t.op
	t.memory = make([]byte, min(op.Memory.Size, 2*scenario.MaxData))
	t.levels = make([]Level, len(t.memory))
	op.Fill(t.memory)
	t.stale = bytes.Clone(t.memory)
	for more := true; more && t.fileBytes < size; {
		var err error
		if more, err = t.element(); err != nil {
			return nil, err
		}
	}
	who := t.sequence()
	if t.racing() {
		who = t.allRanks()
	}
	if err := cmp.Or(t.spend(t.fileBytes), t.order.access(who, t.offsets, op.Access.Write)); err != nil {
		return nil, err
	}
	e := t.status(t.fileBytes < size)
	if op.Access.Write {
		return e.with("intact", 1, Required, keepsData), nil
	}
	e["data"] = t.buffer()
	return e, nil
}

// element moves the next basic element, unless the file ends before it does.
func (t *transfer) element() (moved bool, _ error) {
	at, run, _ := t.op.Type.Map.At(t.memoryBytes)
	at += t.op.Memory.Origin
	if !t.view.matches(t.inFile, t.fileBytes) {
		return false, errors.New("the buffer's elements are not of the etype's types")
	}
	if t.fileBytes >= scenario.MaxData || at+run.Width > int64(len(t.memory)) {
		return false, fmt.Errorf("the access moves more than %d bytes", scenario.MaxData)
	}
	_, stored, _ := t.inFile.At(t.fileBytes)
	first := len(t.offsets)
	for i := range stored.Width {
		t.offsets = append(t.offsets, t.view.offset(t.start+t.fileBytes+i))
	}
	if t.op.Access.Write {
		if err := t.write(run.Basic, t.memory[at:at+run.Width], t.offsets[first:]); err != nil {
			return false, err
		}
	} else if moved, err := t.read(run.Basic, at, t.offsets[first:]); !moved {
		return false, err
	}
	t.elements, t.memoryBytes, t.fileBytes = t.elements+1, t.memoryBytes+run.Width, t.fileBytes+stored.Width
	return true, nil
}

func (t *transfer) write(basic *plaintype.Basic, element []byte, offsets []int64) error {
	if t.view.datarep == "external32" {
		var fits bool
		if element, fits = basic.ToExternal32(element); !fits {
			return fmt.Errorf("a value does not fit in external32's %s", basic.Name)
		}
	}
	t.file.opaque = t.file.opaque || t.view.datarep == "internal"
	for i, offset := range offsets {
		old, _ := t.file.at(offset)
		t.file.put(offset, cell{element[i], old.value})
	}
	return nil
}

func (t *transfer) read(basic *plaintype.Basic, at int64, offsets []int64) (moved bool, _ error) {
	element, stale, level := make([]byte, len(offsets)), make([]byte, len(offsets)), Required
	if t.file.opaque != (t.view.datarep == "internal") {
		return false, errors.New("only the internal representation can read what it wrote, and it can read nothing else")
	}
	for i, offset := range offsets {
		if offset >= t.file.size {
			return false, nil
		}
		cell, known := t.file.at(offset)
		element[i], stale[i], level = cell.value, cell.value, max(level, known)
		if t.ranks > 1 { // even a rank's own write may have gone through another
			stale[i] = cell.before
		}
	}
	if t.view.datarep == "external32" {
		element, stale = basic.FromExternal32(element), basic.FromExternal32(stale)
	}
	copy(t.stale[at:], stale)
	for i, value := range element {
		t.memory[at+int64(i)], t.levels[at+int64(i)] = value, level
	}
	return true, nil
}

func (t *transfer) status(short bool) Expectation {
	rule, level := counts, Required
	if short {
		rule = ShortRead
		if t.fileBytes%t.view.etype.Size != 0 || t.view.offset(t.start+t.fileBytes) < t.file.size {
			level = Unspecified // the file ends inside an etype or an element
		}
	}
	memory := t.op.Type.Map
	e := success().with("elements", t.elements, level, rule).with("count", t.memoryBytes/max(memory.Size, 1), level, rule)
	if t.memoryBytes%max(memory.Size, 1) != 0 {
		e["count"] = Value{Text: trace.Undefined, Level: level, Rule: rule}
	}
	if memory.HasPair || memory.Size == 0 {
		e.with("elements", t.elements, Unspecified, rule)
	}
	if short {
		e["error"] = Value{Text: trace.Success, Rule: rule}
	}
	return e
}

// buffer predicts a read's memory. What it asked for and did not get may hold anything.
func (t *transfer) buffer() Value {
	shown := min(len(t.memory), trace.Window)
	memory, asked := t.op.Type.Map, t.op.Count*t.op.Type.Map.Size
	whole := t.memoryBytes
	if partial := t.fileBytes % t.view.etype.Size; partial != 0 {
		whole = max(0, whole-2*partial) // an element is at most twice as wide in memory
	}
	for pos := whole; pos < min(asked, whole+4*trace.Window); pos++ {
		if at := memory.Offset(pos) + t.op.Memory.Origin; at < int64(shown) {
			t.levels[at] = Unspecified
		}
	}
	return Value{Text: hex.EncodeToString(t.memory[:shown]), Levels: t.levels[:shown], Stale: t.stale[:shown], Rule: delivers}
}
