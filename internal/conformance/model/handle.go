package model

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/gompio/gompio/internal/conformance/scenario"
)

// A handle is one rank's side of an open.
type handle struct {
	modes        []string
	self, atomic bool
	view         *view
	individual   pointer
	shared       *pointer
	requests     int
	split        bool
}

func (h *handle) has(mode string) bool { return slices.Contains(h.modes, mode) }

func (h *handle) modesAreLegal() bool {
	directions := 0
	for _, mode := range []string{"rdonly", "wronly", "rdwr"} {
		if h.has(mode) {
			directions++
		}
	}
	return directions == 1 && (!h.has("rdonly") || !h.has("create") && !h.has("excl")) && (!h.has("rdwr") || !h.has("sequential"))
}

func amode(modes []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(scenario.Modes), func(mode string) bool { return !slices.Contains(modes, mode) }), "+")
}

func (c call) open() (Expectation, error) {
	h := &handle{modes: c.op.Modes, self: c.op.Self}
	if err := c.mayOpen(h); err != nil {
		return nil, err
	}
	switch {
	case !h.modesAreLegal():
		return failure("ERR_AMODE", "a mode has exactly one of rdonly, wronly and rdwr; rdonly excludes create and excl; rdwr excludes sequential"), nil
	case !c.file.exists && !h.has("create"):
		return failure("ERR_NO_SUCH_FILE", "opening a missing file without create gives ERR_NO_SUCH_FILE on every rank"), nil
	case c.file.exists && h.has("create") && h.has("excl"):
		return failure("ERR_FILE_EXISTS", "creating an existing file with excl gives ERR_FILE_EXISTS on every rank"), nil
	case !c.last():
		return success(), nil
	case !c.file.exists:
		c.file, c.order = newFile(), ordering{}
	}
	return success(), c.makeHandles(h)
}

func (c call) mayOpen(h *handle) error {
	exclusive := func(h *handle) bool { return h.has("unique_open") || h.has("delete_on_close") }
	if c.handles[c.op.Handle] != nil {
		return errors.New("this handle is open already; close it, or switch with the handle statement")
	}
	for _, others := range c.handles {
		if others != nil && (exclusive(h) || exclusive(others[0])) {
			return errors.New("unique_open and delete_on_close need the only open of the file")
		}
	}
	if h.self && c.ranks > 1 && (exclusive(h) || h.has("excl")) {
		return errors.New("separate opens with excl, unique_open or delete_on_close race with each other")
	}
	return cmp.Or(
		alike(c, "modes", func(op *scenario.Op) string { return amode(op.Modes) }),
		alike(c, "communicator", func(op *scenario.Op) bool { return op.Self }))
}

func (c call) makeHandles(h *handle) error {
	h.view, h.individual = defaultView(), pointer{}
	if h.has("append") {
		h.individual = pointer{at: c.file.size, rule: "append puts all file pointers at the end of the file"}
	}
	shared := h.individual
	for range c.ranks {
		mine := *h
		if mine.shared = &shared; h.self {
			mine.shared = new(h.individual)
		}
		c.handles[c.op.Handle] = append(c.handles[c.op.Handle], &mine)
	}
	if h.has("append") {
		return c.glanceAtSize()
	}
	return nil
}

// glanceAtSize checks a collective look at the size, which is over when the call returns.
func (c call) glanceAtSize() error {
	a := c.group()
	err := c.order.seeSize(a)
	mine, _, _ := c.order.of(a)
	mine.sizeSeen = never
	return err
}

func (c call) actor() actor { return actor{c.rank, c.op.Handle, c.op.Request} }

// group is the actor of a change that all ranks make together.
func (c call) group() actor {
	if c.ranks == 1 {
		return c.actor()
	}
	return actor{everyone, c.op.Handle, 0}
}

// opened runs the statements that need a handle.
func (c call) opened(h *handle) (Expectation, error) {
	op := c.op
	switch {
	case op.Started != nil:
		return c.complete(h), nil
	case op.Collective() && h.split:
		return nil, errors.New("no other collective call is allowed during a split collective")
	case op.Access != nil:
		return c.access(h)
	case op.Collective() && h.requests > 0 && op.Verb != "seek_shared":
		return nil, errors.New("wait for the outstanding requests first")
	case h.has("sequential") && slices.Contains([]string{"seek", "seek_shared", "get_position", "get_position_shared", "set_size", "preallocate"}, op.Verb):
		return c.erroneous("ERR_UNSUPPORTED_OPERATION", "a sequential file has no positions and cannot be resized")
	}
	switch op.Verb {
	case "close", "fence", "sync":
		return c.synchronize(h), nil
	case "set_view":
		return c.setView(h)
	case "set_size", "preallocate":
		return c.resize(h)
	case "seek", "seek_shared":
		return c.seek(h)
	case "set_atomicity":
		h.atomic = op.Number == 1
		return success(), alike(c, "flag", func(op *scenario.Op) int64 { return op.Number })
	}
	return c.query(h)
}

func (c call) synchronize(h *handle) Expectation {
	if c.last() && c.op.Verb != "sync" {
		c.order.settle(c.op.Handle, c.file.size)
	}
	if c.last() && c.op.Verb == "close" {
		if c.handles[c.op.Handle] = nil; h.has("delete_on_close") {
			c.file = file{}
		}
	}
	e := success()
	if h.has("rdonly") && c.op.Verb != "close" {
		e["error"] = Value{Text: e["error"].Text, Level: Conventional, Rule: "sync on a read-only handle refreshes its cache"}
	}
	return e
}

func (c call) resize(h *handle) (Expectation, error) {
	if err := alike(c, "size", func(op *scenario.Op) int64 { return op.Number }); err != nil {
		return nil, err
	}
	if h.has("rdonly") {
		return c.erroneous("ERR_READ_ONLY", "a read-only handle cannot change the file")
	}
	if !c.last() {
		return success(), nil
	}
	size := c.op.Number
	if c.op.Verb == "preallocate" {
		size = max(size, c.file.size)
	}
	err := c.order.resize(c.group(), min(size, c.file.size))
	c.file.resize(size)
	return success(), err
}

func (c call) query(h *handle) (Expectation, error) {
	e := success()
	switch c.op.Verb {
	case "get_size":
		return e.with("size", c.file.size, c.file.level(), sizeRule), c.order.seeSize(c.actor())
	case "get_position":
		return h.individual.report(), nil
	case "get_position_shared":
		return h.shared.report(), c.sameViews(h)
	case "get_byte_offset":
		return c.byteOffset(h.view)
	case "get_view":
		return h.view.report(), nil
	case "get_type_extent":
		m, err := h.view.inFile(c.op.Type)
		if err != nil {
			return nil, err
		}
		e.with("extent", m.Extent(), h.view.level(), "a type's extent in the file is that of the view's representation; external32 has fixed sizes")
	case "get_amode":
		e["amode"] = Value{Text: amode(h.modes), Rule: "get_amode gives the mode of the open"}
	case "get_atomicity":
		e.with("flag", map[bool]int64{true: 1}[h.atomic], Required, "a handle is not atomic until set_atomicity makes it so")
	case "get_group":
		e.with("size", map[bool]int64{true: 1, false: int64(c.ranks)}[h.self], Required, "the group is that of the open's communicator")
	}
	return e, nil
}
