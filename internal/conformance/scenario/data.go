package scenario

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gompio/gompio/internal/conformance/plaintype"
	"github.com/gompio/gompio/internal/conformance/trace"
	"github.com/gompio/gompio/internal/datatype/typeexpr"
)

// Data is some bytes, and how they were written: as text, as Values of an Element type, or
// as a pattern that starts at Seed.
type Data struct {
	Bytes   []byte
	Element string
	Values  []int64
	Pattern bool
	Seed    int64
}

// PatternPeriod is prime, so that data in the wrong place does not look right.
const PatternPeriod = 233

// pattern gives bytes that are neither zero, as gaps are, nor Unwritten.
func pattern(size, seed int64) *Data {
	data := &Data{Bytes: make([]byte, size), Pattern: true, Seed: seed}
	for i := range size {
		data.Bytes[i] = byte(1 + (seed+i)%PatternPeriod)
	}
	return data
}

func isData(word string) bool {
	n := nameLength(word)
	return strings.HasPrefix(word, `"`) || n > 0 && strings.HasPrefix(word[n:], "[")
}

var errTooMuchData = fmt.Errorf("there are more than %d bytes of data", MaxData)

// data reads "text" or type[values].
func (r *reader) data(word string) (*Data, error) {
	if word[0] == '"' {
		if !utf8.ValidString(word) { // Unquote would put other bytes in their place
			return nil, fmt.Errorf(`%.40q is not UTF-8; save the file as that, or write the bytes as \xNN`, word)
		}
		text, err := strconv.Unquote(word)
		if err != nil {
			return nil, fmt.Errorf(`%.40s is not a string; the escapes are those of Go, such as \n and \x00`, word)
		}
		return &Data{Bytes: []byte(text)}, nil
	}
	n := nameLength(word)
	basic, err := plaintype.Lookup(strings.TrimPrefix(strings.ToLower(word[:n]), "mpi_"))
	if err != nil {
		return nil, err
	}
	list, err := typeexpr.Parse(word[n:])
	if err != nil {
		return nil, err
	}
	data := &Data{Element: basic.Name}
	if data.Values, err = list.Ints(r.vars); err != nil {
		return nil, err
	}
	if int64(len(data.Values))*basic.Native > MaxData {
		return nil, errTooMuchData
	}
	for _, value := range data.Values {
		element, fits := basic.Encode(value)
		if !fits {
			return nil, fmt.Errorf("%d does not fit in the type %s", value, basic.Name)
		}
		data.Bytes = append(data.Bytes, element...)
	}
	return data, r.spend(32 * len(data.Values))
}

// content reads an initial file: data, a number of pattern bytes, or "absent".
func (r *reader) content() (err error) {
	word := r.next()
	if strings.EqualFold(word, trace.Absent) {
		return nil
	}
	if isData(word) {
		r.op.Data, err = r.data(word)
		return err
	}
	size, err := integer(word, r.vars)
	if err != nil {
		return err
	}
	if size < 0 || size > MaxData {
		return fmt.Errorf("the size %d is not from 0 to %d", size, MaxData)
	}
	r.op.Data = pattern(size, 0)
	return r.spend(int(size))
}

// buffer reads "COUNT TYPE", or for a write also "DATA" and "COUNT TYPE DATA".
func (r *reader) buffer() (err error) {
	op := r.op
	if !op.Access.Write || !isData(r.peek()) {
		if op.Count, err = integer(r.next(), r.vars); err != nil {
			return err
		}
		if op.Type, err = r.datatype(r.next()); err != nil {
			return err
		}
	}
	if op.Access.Write && isData(r.peek()) {
		if op.Data, err = r.data(r.next()); err != nil {
			return err
		}
	}
	if op.Type == nil {
		element := "byte"
		if op.Count = int64(len(op.Data.Bytes)); op.Data.Element != "" {
			element, op.Count = op.Data.Element, int64(len(op.Data.Values))
		}
		if op.Type, err = r.datatype(element); err != nil {
			return err
		}
	}
	return r.memory()
}

const guardBytes = 4

func (r *reader) memory() error {
	op, layout := r.op, r.op.Type.Map
	limit := int64(MaxMemory)
	if op.Access.Write {
		limit = MaxData
	}
	if op.Count < 0 || op.Count >= 1<<31 {
		return fmt.Errorf("the count %d is not from 0 to 2^31-1", op.Count)
	}
	lo, hi := layout.Span(op.Count)
	lo, hi = min(lo, 0), max(hi, 0)
	widest := max(layout.Size, layout.Extent(), -layout.Extent())
	if float64(op.Count)*float64(widest) > float64(limit) || hi-lo > limit {
		return fmt.Errorf("the buffer spans more than %d bytes", limit)
	}
	op.Memory = Memory{Size: hi - lo + guardBytes, Origin: -lo}
	switch {
	case !op.Access.Write && layout.Overlaps(op.Count):
		return errors.New("the buffer of a read cannot hold a byte twice")
	case !op.Access.Write:
		return r.spend(int(min(hi-lo, trace.Window)))
	case op.Data == nil:
		op.Data = pattern(hi-lo, 100+61*r.vars.Rank+17*r.writes)
	case int64(len(op.Data.Bytes)) < hi-lo:
		return fmt.Errorf("the buffer spans %d bytes, and the data has only %d", hi-lo, len(op.Data.Bytes))
	}
	op.Memory.Size = int64(len(op.Data.Bytes)) + guardBytes
	return r.spend(int(op.Memory.Size))
}

// expectations reads what follows "=>".
func (r *reader) expectations(expected, fields []string) error {
	if expected == nil {
		return nil
	}
	if len(expected) == 0 {
		return errors.New("nothing follows =>")
	}
	r.op.Expect = trace.Result{}
	for _, word := range expected {
		field, value, named := strings.Cut(word, "=")
		switch field = strings.ToLower(field); {
		case strings.HasPrefix(field, "err_") || strings.HasPrefix(field, "mpi_err_"):
			r.op.Expect["error"] = strings.TrimPrefix(strings.ToUpper(word), "MPI_")
			continue
		case isData(word):
			field, value, named = "data", word, false
		case !named && len(fields) > 0:
			field, value = fields[0], word
		}
		if !slices.Contains(fields, field) {
			return fmt.Errorf("%s gives no %.40q; it gives %s", r.op.Verb, field, strings.Join(append(fields, "an ERR_ class"), ", "))
		}
		if err := r.expect(field, value); err != nil {
			return err
		}
		if field == "data" && !named && r.op.Verb == "inspect" {
			r.op.Expect["size"] = trace.Int(int64(len(r.op.Expect[field]) / 2))
		}
	}
	return nil
}

func (r *reader) expect(field, value string) error {
	switch lower := strings.ToLower(value); {
	case field == "data" || field == "tail":
		if !isData(value) {
			return fmt.Errorf(`expected "text" or type[values] for %s, found %.40q`, field, value)
		}
		data, err := r.data(value)
		if err != nil {
			return err
		}
		r.op.Expect[field] = hex.EncodeToString(data.Bytes)
	case field == "amode" || field == "datarep" || lower == trace.Absent || lower == trace.Undefined:
		r.op.Expect[field] = lower
	default:
		n, err := integer(value, r.vars)
		if err != nil {
			return err
		}
		r.op.Expect[field] = trace.Int(n)
	}
	return nil
}
