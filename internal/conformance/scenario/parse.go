package scenario

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gompio/gompio/internal/datatype/typeexpr"
)

// A line is a statement as written, with the lines of its block if it opens one.
type line struct {
	number        int
	keyword, rest string
	text          string
	body          []line
}

type parser struct {
	file      string
	number    int // of the line being read, for errors
	tables    map[string][]row
	scenarios []*Scenario
	work      int64
}

// Parse reads a scenario file. Errors start with the file's name and the line.
func Parse(file string, r io.Reader) ([]*Scenario, error) {
	p := &parser{file: file, number: 1, tables: map[string][]row{}}
	if err := p.parse(r); err != nil {
		return nil, &Error{file, p.number, err}
	}
	return p.scenarios, nil
}

func (p *parser) parse(r io.Reader) error {
	lines, err := p.read(r)
	if err != nil {
		return err
	}
	for len(lines) > 0 {
		first, n := lines[0], 1
		for n < len(lines) && lines[n].keyword != "scenario" && lines[n].keyword != "table" {
			n++
		}
		switch p.number = first.number; first.keyword {
		case "table":
			err = p.table(first, lines[1:n])
		case "scenario":
			err = p.family(first, lines[1:n])
		default:
			err = fmt.Errorf("expected scenario or table, found %.40q", first.keyword)
		}
		if err != nil {
			return err
		}
		lines = lines[n:]
	}
	return nil
}

// tidy undoes what editors and web pages do to line ends and blanks.
var tidy = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")

// read gives the statements below the header.
func (p *parser) read(r io.Reader) (lines []line, _ error) {
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > MaxFileBytes {
		return nil, fmt.Errorf("the file is larger than %d bytes", MaxFileBytes)
	}
	started := false
	for i, text := range strings.Split(tidy.Replace(string(content)), "\n") {
		if p.number = i + 1; len(text) > MaxLineBytes {
			return nil, fmt.Errorf("the line is longer than %d bytes", MaxLineBytes)
		}
		text = strings.TrimSpace(text)
		if keyword, _ := firstWord(text); keyword != "rule" { // a rule is prose
			if text, err = uncomment(text); err != nil {
				return nil, err
			}
		}
		switch text = strings.TrimSpace(text); {
		case text == "":
		case started:
			keyword, rest := firstWord(text)
			lines = append(lines, line{number: p.number, keyword: keyword, rest: rest, text: text})
		default: // at once, since the lines of another version may not scan
			if err := CheckHeader(text, Header); err != nil {
				return nil, err
			}
			started = true
		}
	}
	if !started {
		return nil, CheckHeader("", Header)
	}
	return lines, nil
}

// CheckHeader compares a file's first line with the header that names a format and its version.
func CheckHeader(first, header string) error {
	format, version := firstWord(header)
	switch keyword, rest := firstWord(first); {
	case keyword != format:
		return fmt.Errorf("the file must start with the line %q", header)
	case rest != version:
		return fmt.Errorf("the file is in version %.20q of the format, and this gompio reads version %s", rest, version)
	}
	return nil
}

// spend bounds the work that a small file can ask for.
func (p *parser) spend(bytes int) error {
	if p.work += int64(bytes) + 64; p.work > maxWork {
		return fmt.Errorf("the file expands to more than %d MiB of calls and data", maxWork>>20)
	}
	return nil
}

func (p *parser) table(header line, lines []line) error {
	columns := words(strings.ToLower(header.rest))
	if len(columns) == 0 || len(lines) == 0 {
		return errors.New("expected table NAME COLUMN..., and rows below it")
	}
	name := columns[0]
	if p.tables[name] != nil {
		return fmt.Errorf("there is already a table %.40q", name)
	}
	columns[0] = ""
	for _, l := range lines {
		cells, value := words(l.text), row{}
		if p.number = l.number; len(cells) != len(columns) {
			return fmt.Errorf("the row has %d words, and table %.40q needs %d; braces group words", len(cells), name, len(columns))
		}
		for i, column := range columns {
			value[column] = cells[i]
		}
		p.tables[name] = append(p.tables[name], value)
	}
	return nil
}

// nest groups the lines between each "for" and its "end".
func (p *parser) nest(lines []line, depth int) (block, rest []line, err error) {
	for len(lines) > 0 {
		l := lines[0]
		p.number, lines = l.number, lines[1:]
		switch {
		case l.keyword == "end" && depth == 0:
			return nil, nil, errors.New("end closes no for")
		case l.keyword == "end":
			return block, lines, bare(l.keyword, l.rest)
		case l.keyword == "for" && depth == MaxNesting:
			return nil, nil, fmt.Errorf("loops nest more than %d deep", MaxNesting)
		case l.keyword == "for":
			if l.body, lines, err = p.nest(lines, depth+1); errors.Is(err, io.EOF) {
				p.number, err = l.number, errors.New("this for has no end")
			}
			if err != nil {
				return nil, nil, err
			}
		}
		block = append(block, l)
	}
	if depth > 0 {
		return nil, nil, io.EOF
	}
	return block, nil, nil
}

// family makes one scenario for each combination of the leading "vary" lines.
func (p *parser) family(header line, lines []line) error {
	body, _, err := p.nest(lines, 0)
	if err != nil {
		return err
	}
	first := len(p.scenarios)
	var vary func(body []line, variables map[string]row) error
	vary = func(body []line, variables map[string]row) error {
		if len(body) == 0 || body[0].keyword != "vary" {
			variables["case"] = row{"": strconv.Itoa(len(p.scenarios) - first)}
			return p.scenario(header, body, variables)
		}
		if p.number = body[0].number; len(variables) > MaxNesting {
			return fmt.Errorf("a scenario can vary at most %d things", MaxNesting+1)
		}
		return p.iterate(body[0], variables, 0, func(inner map[string]row) error { return vary(body[1:], inner) })
	}
	if err = vary(body, map[string]row{}); err == nil && len(p.scenarios) == first {
		err = errors.New("vary has no values, so there would be no scenario")
	}
	return err
}

// iterate reads "NAME in ITEM..." and visits each value.
func (p *parser) iterate(l line, variables map[string]row, ranks int, visit func(map[string]row) error) error {
	p.number = l.number
	text, err := substitute(l.rest, variables)
	if err != nil {
		return err
	}
	items := words(text)
	if len(items) < 3 || !strings.EqualFold(items[1], "in") || nameLength(items[0]) != len(items[0]) {
		return fmt.Errorf("expected %s NAME in ITEM...", l.keyword) //nolint:staticcheck // the dots are syntax
	}
	inner := maps.Clone(variables)
	for _, item := range items[2:] {
		p.number = l.number
		values, err := p.values(item, ranks)
		if err == nil {
			err = p.spend(len(item) + 64*len(values))
		}
		for i := 0; err == nil && i < len(values); i++ {
			inner[strings.ToLower(items[0])] = values[i]
			err = visit(inner)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// values expands "@table", "first..last" or a plain word.
func (p *parser) values(item string, ranks int) (values []row, _ error) {
	if name, ok := strings.CutPrefix(item, "@"); ok {
		if values = p.tables[strings.ToLower(name)]; values == nil {
			return nil, fmt.Errorf("no table %.40q is above this line", name)
		}
		return values, nil
	}
	if !strings.Contains(item, "..") || strings.ContainsAny(item, `"{`) {
		return []row{{"": item}}, nil
	}
	first, last, err := interval(item, ranks)
	if err != nil {
		return nil, err
	}
	if float64(last)-float64(first) >= MaxSteps {
		return nil, fmt.Errorf("%.40s has more than %d values", item, MaxSteps)
	}
	for i := int64(0); first <= last && i <= last-first && i < MaxSteps; i++ {
		values = append(values, row{"": strconv.FormatInt(first+i, 10)})
	}
	return values, nil
}

func integer(text string, vars typeexpr.Vars) (int64, error) {
	e, err := typeexpr.Parse(text)
	if err != nil {
		return 0, err
	}
	return e.Int(vars)
}

// interval reads "n" or "first..last".
func interval(text string, ranks int) (first, last int64, err error) {
	from, to, isRange := strings.Cut(text, "..")
	vars := typeexpr.Vars{Size: int64(ranks)}
	if first, err = integer(from, vars); err != nil || !isRange {
		return first, first, err
	}
	last, err = integer(to, vars)
	return first, last, err
}

var validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_./+-]{0,119}$`)

func (p *parser) scenario(header line, body []line, variables map[string]row) error {
	p.number = header.number
	name, err := substitute(header.rest, variables)
	if err != nil {
		return err
	}
	if !validName.MatchString(name) {
		return fmt.Errorf("%.40q is not a scenario name: use up to 120 letters, digits and _ . / + -", name)
	}
	if len(p.scenarios) == MaxScenarios {
		return fmt.Errorf("the file has more than %d scenarios", MaxScenarios)
	}
	b := builder{parser: p, Scenario: &Scenario{Name: name, File: p.file, Line: header.number, Ranks: 1}}
	if err := b.block(body, variables); err != nil {
		return err
	}
	p.scenarios = append(p.scenarios, b.Scenario)
	return b.finish()
}
