// Package typeexpr reads datatypes and integers as people write them in scenario files and on
// the command line, such as "subarray([8,8], [8,8/size], [0,8/size*rank], c, double)".
//
// Parse gives an expression. Evaluating it for one rank gives an integer or a Type, which is
// a plain tree of constructor arguments; Build turns that into the engine's datatype.
package typeexpr

import (
	"fmt"
	"strconv"
	"strings"
)

// Limits on what Parse and evaluation accept.
const (
	MaxDepth = 64      // nesting of an expression
	MaxItems = 1 << 20 // terms evaluated for one expression, lists included
)

type form int

const (
	number   form = iota
	word          // a variable, a predefined type or a keyword
	call          // name(args...)
	operator      // args[0] name args[1]
	list          // [args...]
	series        // [args[0] of args[1]]
)

// An Expr is a parsed expression whose variables have no values yet.
type Expr struct {
	form  form
	name  string
	value int64
	args  []*Expr
}

// Parse reads one expression. Names match in any letter case.
func Parse(text string) (*Expr, error) {
	p := parser{rest: strings.ToLower(text)}
	p.advance()
	e := p.binary(0)
	if p.token != "" {
		p.fail("the end of the expression")
	}
	if p.err != nil {
		return nil, p.err
	}
	return e, nil
}

// A parser keeps its first error and then sees only the end of the text.
type parser struct {
	token, rest string
	depth       int
	err         error
}

func isWordByte(c byte) bool { return c == '_' || 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }

func (p *parser) advance() string {
	previous := p.token
	p.rest = strings.TrimSpace(p.rest)
	n := 0
	for n < len(p.rest) && isWordByte(p.rest[n]) {
		n++
	}
	if n == 0 {
		for n < len(p.rest) && (n == 0 || p.rest[n]&0xc0 == 0x80) { // one whole UTF-8 character
			n++
		}
	}
	p.token, p.rest = p.rest[:n], p.rest[n:]
	return previous
}

func (p *parser) stop(err error) {
	if p.err == nil {
		p.err = err
	}
	p.token, p.rest = "", ""
}

func (p *parser) fail(want string) {
	found := "the end"
	if p.token != "" {
		found = fmt.Sprintf("%.40q", p.token)
	}
	p.stop(fmt.Errorf("expected %s, found %s", want, found))
}

func (p *parser) accept(token string) bool {
	if p.token != token {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.fail(strconv.Quote(token))
	}
}

func (p *parser) descend() {
	if p.depth++; p.depth > MaxDepth {
		p.stop(fmt.Errorf("the expression nests more than %d deep", MaxDepth))
	}
}

var precedence = []string{"+-", "*/%"}

func (p *parser) binary(level int) *Expr {
	if level == len(precedence) {
		return p.unary()
	}
	defer func(depth int) { p.depth = depth }(p.depth)
	left := p.binary(level + 1)
	for len(p.token) == 1 && strings.Contains(precedence[level], p.token) {
		p.descend() // a chain of operators is as deep a tree as brackets are
		name := p.advance()
		left = &Expr{form: operator, name: name, args: []*Expr{left, p.binary(level + 1)}}
	}
	return left
}

func (p *parser) unary() *Expr {
	p.descend()
	defer func() { p.depth-- }()
	if p.accept("-") {
		return &Expr{form: operator, name: "-", args: []*Expr{{}, p.unary()}}
	}
	base := p.primary()
	if p.accept("^") {
		return &Expr{form: operator, name: "^", args: []*Expr{base, p.unary()}}
	}
	return base
}

func (p *parser) primary() *Expr {
	switch {
	case p.accept("("):
		defer p.expect(")")
		return p.binary(0)
	case p.accept("["):
		return p.list()
	case p.token == "" || !isWordByte(p.token[0]):
		p.fail("a number, a name or a list")
		return &Expr{}
	case p.token[0] <= '9':
		return p.number()
	}
	name := p.advance()
	if p.accept("(") {
		return &Expr{form: call, name: name, args: p.more([]*Expr{p.binary(0)}, ")")}
	}
	return &Expr{form: word, name: name}
}

func (p *parser) list() *Expr {
	if p.accept("]") {
		return &Expr{form: list}
	}
	first := p.binary(0)
	if p.accept("of") {
		defer p.expect("]")
		return &Expr{form: series, args: []*Expr{first, p.binary(0)}}
	}
	return &Expr{form: list, args: p.more([]*Expr{first}, "]")}
}

func (p *parser) more(items []*Expr, closer string) []*Expr {
	for p.accept(",") {
		items = append(items, p.binary(0))
	}
	p.expect(closer)
	return items
}

// number reads decimal or 0x digits, with an optional binary suffix K, M, G or T.
func (p *parser) number() *Expr {
	text := p.advance()
	digits, base := text, 10
	if hex, ok := strings.CutPrefix(text, "0x"); ok {
		digits, base = hex, 16
	}
	shift := 10 * (1 + strings.IndexByte("kmgt", text[len(text)-1]))
	if shift > 0 {
		digits = digits[:len(digits)-1]
	}
	value, err := strconv.ParseInt(digits, base, 64-shift)
	if err != nil {
		p.stop(fmt.Errorf("%.40q is not a whole number of 64 bits", text))
	}
	return &Expr{value: value << shift}
}
