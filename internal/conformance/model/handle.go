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

func (c evaluation) open() (Expectation, error) {
	h := &handle{modes: c.op.Modes, self: c.op.Self}
	if err := c.mayOpen(h); err != nil {
		return nil, err
	}
	switch {
	case !h.modesAreLegal():
		return outcome("ERR_AMODE", legalModes), nil
	case !c.file.exists && !h.has("create"):
		return outcome("ERR_NO_SUCH_FILE", missingFile), nil
	case c.file.exists && h.has("create") && h.has("excl"):
		return outcome("ERR_FILE_EXISTS", fileExists), nil
	case !c.last():
		return success(), nil
	case !c.file.exists:
		c.file, c.order = newFile(), ordering{}
	}
	return success(), c.makeHandles(h)
}

func (c evaluation) mayOpen(h *handle) error {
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

func (c evaluation) makeHandles(h *handle) error {
	h.view, h.individual = defaultView(), pointer{rule: startsAtZero}
	if h.has("append") {
		h.individual = pointer{at: c.file.size, rule: startsAtEnd}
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
		return c.seeSizeTogether()
	}
	return nil
}

// seeSizeTogether checks a collective look at the size, which is over when the call returns.
func (c evaluation) seeSizeTogether() error {
	a := c.allRanks()
	err := c.order.seeSize(a)
	mine, _, _ := c.order.of(a)
	mine.sizeSeen = never
	return err
}

func (c evaluation) sequence() sequence { return sequence{c.rank, c.op.Handle, c.op.Request} }

// allRanks is the sequence of a change that all ranks make together.
func (c evaluation) allRanks() sequence {
	if c.ranks == 1 {
		return c.sequence()
	}
	return sequence{everyone, c.op.Handle, 0}
}

// opened runs the statements that need a handle.
func (c evaluation) opened(h *handle) (Expectation, error) {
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

func (c evaluation) synchronize(h *handle) Expectation {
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
		e["error"] = Value{Text: e["error"].Text, Level: Conventional, Rule: syncReader}
	}
	return e
}

func (c evaluation) resize(h *handle) (Expectation, error) {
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
	err := c.order.resize(c.allRanks(), min(size, c.file.size))
	c.file.resize(size)
	return success(), err
}

func (c evaluation) query(h *handle) (Expectation, error) {
	e := success()
	switch c.op.Verb {
	case "get_size":
		return e.with("size", c.file.size, c.file.level(), fileSize), c.order.seeSize(c.sequence())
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
		e.with("extent", m.Extent(), h.view.level(), fileExtent)
	case "get_amode":
		e["amode"] = Value{Text: amode(h.modes), Rule: keepsMode}
	case "get_atomicity":
		e.with("flag", map[bool]int64{true: 1}[h.atomic], Required, keepsFlag)
	case "get_group":
		e.with("size", map[bool]int64{true: 1, false: int64(c.ranks)}[h.self], Required, keepsGroup)
	}
	return e, nil
}
