package model

import (
	"cmp"
	"errors"

	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
)

// A pointer is a position in etypes, with the rule that put it there.
type pointer struct {
	at    int64
	level Level
	rule  Rule
	least int64 // when the level is not Required: the least that any library may have
}

func (p *pointer) report() Expectation {
	return success().with("offset", p.at, p.level, p.rule)
}

func (p *pointer) usable() error {
	if p.level != Required {
		return errors.New("libraries differ on where the pointer is after a read that met the end of the file; seek first")
	}
	return nil
}

func (c evaluation) seek(h *handle) (Expectation, error) {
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
	return outcome(trace.Success, to.rule), nil
}

func (c evaluation) seekOrigin(v *view, p *pointer, shared bool) (pointer, error) {
	switch c.op.Whence {
	case "set":
		return pointer{rule: seekSet}, nil
	case "cur":
		return pointer{at: p.at, rule: seekCur}, p.usable()
	}
	if v.filetype.Size == 0 {
		return pointer{}, errEmptyView
	}
	end := pointer{at: v.end(c.file.size), rule: seekEnd}
	if shared {
		return end, c.seeSizeTogether()
	}
	return end, c.order.seeSize(c.sequence())
}

// advance moves a pointer past an access of which only got etypes were there.
func (c evaluation) advance(h *handle, p *pointer, asked, got int64) {
	if p.at += asked; p.level != Required { // it was past the end already
		if c.op.Access.Pointer != scenario.Shared {
			p.level = Unspecified
		}
		return
	}
	if asked > 0 {
		p.rule = advances
	}
	if got == asked {
		return
	}
	p.least = p.at - asked + got
	access, memory, filetype := c.op.Access, c.op.Type.Map, h.view.filetype
	p.rule = unsettled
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
