package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gompio/gompio/internal/conformance/plaintype"
	"github.com/gompio/gompio/internal/datatype/typeexpr"
)

// A verb is a statement other than a data access.
type verb struct {
	usage      string // its arguments; see argument
	fields     string // what it gives besides "error", the main one first
	collective bool
	alone      bool // rank 0 does it while the others wait
}

var verbs = map[string]verb{
	"file":                {usage: "CONTENT", alone: true},
	"truncate":            {usage: "SIZE", alone: true},
	"inspect":             {fields: "size data tail", alone: true},
	"delete":              {alone: true},
	"barrier":             {collective: true},
	"send":                {usage: "RANK"},
	"recv":                {usage: "RANK"},
	"type":                {usage: "TYPE", fields: "extent lb size"},
	"open":                {usage: "MODE... [HINT...]", collective: true},
	"close":               {collective: true},
	"sync":                {collective: true},
	"fence":               {collective: true},
	"set_view":            {usage: "OFFSET ETYPE TYPE [DATAREP] [HINT...]", collective: true},
	"get_view":            {fields: "disp datarep etype_size filetype_size filetype_extent"},
	"set_size":            {usage: "SIZE", collective: true},
	"preallocate":         {usage: "SIZE", collective: true},
	"get_size":            {fields: "size"},
	"set_atomicity":       {usage: "FLAG", collective: true},
	"get_atomicity":       {fields: "flag"},
	"set_info":            {usage: "[HINT...]", collective: true},
	"get_info":            {},
	"get_amode":           {fields: "amode"},
	"get_group":           {fields: "size"},
	"get_type_extent":     {usage: "TYPE", fields: "extent"},
	"seek":                {usage: "OFFSET [WHENCE]"},
	"seek_shared":         {usage: "OFFSET [WHENCE]", collective: true},
	"get_position":        {fields: "offset"},
	"get_position_shared": {fields: "offset"},
	"get_byte_offset":     {usage: "OFFSET", fields: "offset"},
	"wait":                {usage: "NAME", fields: accessFields},
	"poll":                {usage: "NAME", fields: accessFields},
}

// Field is what a query gives.
func (op *Op) Field() string { return verbs[op.Verb].fields }

const accessFields = "count elements data"

// Current is the displacement MPI_DISPLACEMENT_CURRENT.
const Current = -1 << 62

// A reader takes one rank's words for one statement.
type reader struct {
	*builder
	op    *Op
	words []string
	vars  typeexpr.Vars
}

func (b *builder) op(all []string, rank int) (*Op, error) {
	call, expected := all, []string(nil)
	if i := slices.Index(all, "=>"); i > 0 {
		call, expected = all[:i], all[i+1:]
	}
	name := strings.TrimPrefix(strings.ToLower(call[0]), "mpi_file_")
	op := &Op{Verb: name, Text: strings.Join(append([]string{name}, call[1:]...), " "), Handle: b.handle, Access: Accesses[name]}
	r := reader{b, op, call[1:], typeexpr.Vars{Rank: int64(rank), Size: int64(b.Ranks)}}
	v, known := verbs[name]
	if op.Access != nil {
		v = op.Access.verb()
	} else if !known {
		return nil, fmt.Errorf("%.40q is not a statement", call[0])
	}
	if err := cmp.Or(b.spend(len(op.Text)), r.arguments(v.usage)); err != nil {
		return nil, fmt.Errorf("%w (the form is: %s)", err, strings.TrimSpace(name+" "+v.usage))
	}
	return op, r.expectations(expected, strings.Fields(v.fields))
}

func (a *Access) verb() verb {
	v := verb{usage: "BUFFER", fields: accessFields}
	if a.Pointer == Explicit {
		v.usage = "OFFSET " + v.usage
	}
	if a.Timing != Blocking {
		v.usage += " [&NAME]"
	}
	return v
}

func (r *reader) peek() string {
	if len(r.words) == 0 {
		return ""
	}
	return r.words[0]
}

func (r *reader) next() string {
	word := r.peek()
	r.words = r.words[min(1, len(r.words)):]
	return word
}

func (r *reader) arguments(usage string) error {
	for kind := range strings.FieldsSeq(usage) {
		if len(r.words) == 0 && kind[0] != '[' {
			return fmt.Errorf("%s is missing", kind)
		}
		if err := r.argument(kind); err != nil {
			return err
		}
	}
	if len(r.words) > 0 {
		return fmt.Errorf("unexpected %.40q", r.peek())
	}
	return nil
}

func (r *reader) argument(kind string) (err error) {
	op := r.op
	switch kind {
	case "OFFSET", "SIZE", "RANK", "FLAG":
		err = r.number(kind)
	case "TYPE":
		op.Type, err = r.datatype(r.next())
	case "ETYPE":
		op.Etype, err = r.datatype(r.next())
	case "CONTENT":
		err = r.content()
	case "BUFFER":
		err = r.buffer()
	case "MODE...":
		err = r.modes()
	case "[HINT...]":
		err = r.hints()
	case "[DATAREP]":
		if op.Datarep = "native"; r.peek() != "" && nameLength(r.peek()) == len(r.peek()) {
			op.Datarep = r.next()
		}
	case "[WHENCE]":
		if op.Whence = cmp.Or(strings.ToLower(r.next()), "set"); !slices.Contains([]string{"set", "cur", "end"}, op.Whence) {
			err = fmt.Errorf("expected set, cur or end, found %.40q", op.Whence)
		}
	case "[&NAME]":
		err = r.start()
	case "NAME":
		err = r.complete()
	}
	return err
}

func (r *reader) number(kind string) (err error) {
	if r.op.Verb == "set_view" && strings.EqualFold(r.peek(), "current") {
		r.next()
		r.op.Number = Current
		return nil
	}
	least, most := int64(0), int64(plaintype.MaxBytes)
	switch kind {
	case "OFFSET":
		least = -most
	case "RANK":
		most = r.vars.Size - 1
	case "FLAG":
		most = 1
	}
	if r.op.Number, err = integer(r.next(), r.vars); err == nil && (r.op.Number < least || r.op.Number > most) {
		err = fmt.Errorf("%s is %d, and must be from %d to %d", kind, r.op.Number, least, most)
	}
	return err
}

func (r *reader) datatype(text string) (*Type, error) {
	t, err := ParseType(text, r.vars)
	if err != nil {
		return nil, err
	}
	return t, cmp.Or(fitsC(t.Type), r.spend(16*t.Map.Cost))
}

// ParseType reads a datatype and expands it.
func ParseType(text string, vars typeexpr.Vars) (*Type, error) {
	e, err := typeexpr.Parse(text)
	if err != nil {
		return nil, err
	}
	tree, err := e.Type(vars)
	if err != nil {
		return nil, err
	}
	expanded, err := plaintype.Native(tree)
	return &Type{tree, expanded}, err
}

// fitsC refuses the arguments that C would cut to an int, for which a library would get the blame.
func fitsC(t *typeexpr.Type) error {
	if t == nil || t.Predefined() {
		return nil
	}
	ints := slices.Concat([]int64{t.Count, t.Length, t.Ranks}, t.Lengths, t.Sizes)
	if !t.InBytes() {
		ints = slices.Concat(ints, []int64{t.Stride}, t.Displacements)
	}
	for _, d := range t.Distributions {
		ints = append(ints, d.Block)
	}
	for _, n := range ints {
		if n != int64(int32(n)) {
			return fmt.Errorf("MPI's %s takes an int, which cannot hold %d", t.Name, n)
		}
	}
	for _, member := range t.Members {
		if err := fitsC(member); err != nil {
			return err
		}
	}
	return fitsC(t.Old)
}

func (r *reader) modes() error {
	for r.peek() != "" && !strings.Contains(r.peek(), "=") {
		switch mode := strings.TrimPrefix(strings.ToLower(r.next()), "mpi_mode_"); {
		case mode == "self":
			r.op.Self = true
		case slices.Contains(Modes, mode):
			r.op.Modes = append(r.op.Modes, mode)
		default:
			return fmt.Errorf("%.40q is not self or one of the modes %s", mode, strings.Join(Modes, ", "))
		}
	}
	return nil
}

// Open MPI 3 takes keys of up to 35 bytes and values of up to 255.
var validHint = regexp.MustCompile(`^([\w.-]{1,35})=([!#-~]{1,255})$`)

func (r *reader) hints() error {
	r.op.Hints = map[string]string{}
	for strings.Contains(r.peek(), "=") {
		word := r.next()
		match := validHint.FindStringSubmatch(word)
		if match == nil {
			return fmt.Errorf("%.40q is not a hint: write key=value without quotes or blanks", word)
		}
		r.op.Hints[match[1]] = match[2]
	}
	return nil
}

func (r *reader) pending(name string) int {
	return slices.IndexFunc(r.requests[r.vars.Rank][:], func(pending request) bool { return pending.name == name })
}

func (r *reader) start() error {
	name, ok := strings.CutPrefix(strings.ToLower(r.peek()), "&")
	if !ok || name == "" {
		return nil
	}
	r.next()
	if r.pending(name) >= 0 {
		return fmt.Errorf("&%.40s is still outstanding", name)
	}
	free := r.pending("")
	if free < 0 {
		return fmt.Errorf("more than %d requests are outstanding", MaxRequests)
	}
	r.requests[r.vars.Rank][free], r.op.Request = request{name, r.op}, free+1
	return nil
}

func (r *reader) complete() error {
	name := strings.TrimPrefix(strings.ToLower(r.next()), "&")
	index := r.pending(name)
	if index < 0 || name == "" {
		return fmt.Errorf("rank %d has no outstanding &%.40s", r.vars.Rank, name)
	}
	pending := &r.requests[r.vars.Rank][index]
	r.op.Started, r.op.Handle, *pending = pending.op, pending.op.Handle, request{}
	if r.op.Verb == "poll" && r.op.Started.Access.Timing == Split {
		return errors.New("a split collective has no request to poll")
	}
	return nil
}
