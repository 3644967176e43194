package model

import (
	"cmp"
	"errors"

	"github.com/gompio/gompio/internal/conformance/scenario"
)

// A pointer is a position in etypes, with the rule that put it there.
type pointer struct {
	at    int64
	level Level
	rule  string
	least int64 // when the level is not Required: the least that any library may have
}

func (p *pointer) report() Expectation {
	return success().with("offset", p.at, p.level, cmp.Or(p.rule, "each open has file pointers of its own, which start at zero"))
}

func (p *pointer) usable() error {
	if p.level != Required {
		return errors.New("libraries differ on where the pointer is after a read that met the end of the file; seek first")
	}
	return nil
}

func (c call) seek(h *handle) (Expectation, error) {
	p, shared := &h.individual, c.op.Verb == "seek_shared"
	if shared {
		p = h.shared
		if err := cmp.Or(c.sameViews(h), alike(c, "offset and whence", func(op *scenario.Op) string { return op.Text })); err != nil {
			return nil, err
		}
		if c.op.Number != c.all[0].Number {
			return nil, errors.New("all ranks must pass the same offset")
		}
	}
	to, err := c.seekOrigin(h.view, p, shared)
	if err != nil {
		return nil, err
	}
	if to.at += c.op.Number; to.at < 0 {
		return c.erroneous("ERR_ARG", "a seek to a negative position fails, and the pointer stays")
	}
	if !shared || h.self || c.last() {
		*p = to
	}
	e := success()
	e["error"] = Value{Text: e["error"].Text, Rule: "a seek to any position from zero on succeeds; " + to.rule}
	return e, nil
}

func (c call) seekOrigin(v *view, p *pointer, shared bool) (pointer, error) {
	switch c.op.Whence {
	case "set":
		return pointer{rule: "seek set puts the pointer at the offset, in etypes"}, nil
	case "cur":
		return pointer{at: p.at, rule: "seek cur adds the offset to the pointer, in etypes"}, p.usable()
	}
	if v.filetype.Size == 0 {
		return pointer{}, errEmptyView
	}
	end := pointer{at: v.end(c.file.size), rule: "the end of the file is the first etype of the view that starts after the file's last byte"}
	if shared {
		return end, c.glanceAtSize()
	}
	return end, c.order.seeSize(c.actor())
}

// advance moves a pointer past an access of which only got etypes were there.
func (c call) advance(h *handle, p *pointer, asked, got int64) {
	if p.at += asked; p.level != Required { // it was past the end already
		if c.op.Access.Pointer != scenario.Shared {
			p.level = Unspecified
		}
		return
	}
	if asked > 0 {
		p.rule = "an access moves the pointer that it uses, and no other, past the etypes that it asks for"
	}
	if got == asked {
		return
	}
	p.least = p.at - asked + got
	access, memory, filetype := c.op.Access, c.op.Type.Map, h.view.filetype
	p.rule = "the standard does not settle where a read that meets the end of the file leaves the pointer"
	switch {
	case access.Pointer == scenario.Shared || access.Timing == scenario.Nonblocking:
		p.level = Conventional
	case !access.Collective && h.view.etype.Size == 1 && h.view.offset(p.least) >= c.file.size &&
		filetype.Size == filetype.Extent() && memory.Size == memory.Extent():
		p.at, p.level = p.least, Conventional
	default: // ROMIO itself has more than one answer
		p.level = Unspecified
	}
}
