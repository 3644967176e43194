package typeexpr

import (
	"fmt"
	"strconv"
	"strings"
)

// A Type is a predefined type or a constructor with its arguments. Which fields are set
// follows from the constructor's parameters in Usage.
type Type struct {
	Name string // lower case, without "MPI_"

	Count, Length, Stride   int64
	LowerBound, Extent      int64
	Lengths, Displacements  []int64
	Sizes, Subsizes, Starts []int64
	Ranks, Rank             int64
	Grid                    []int64
	Distributions           []Distribution
	Fortran                 bool
	Old                     *Type
	Members                 []*Type
}

// A Distribution spreads one dimension of a darray: "block", "cyclic" or "none".
type Distribution struct {
	Name  string
	Block int64 // 0 for the default
}

// parameters lists each constructor's arguments, in the order of the MPI function.
var parameters = map[string][]string{
	"contiguous":     {"count", "type"},
	"vector":         {"count", "length", "stride", "type"},
	"hvector":        {"count", "length", "stride", "type"},
	"indexed":        {"[lengths]", "[displacements]", "type"},
	"hindexed":       {"[lengths]", "[displacements]", "type"},
	"indexed_block":  {"length", "[displacements]", "type"},
	"hindexed_block": {"length", "[displacements]", "type"},
	"struct":         {"[lengths]", "[displacements]", "[types]"},
	"subarray":       {"[sizes]", "[subsizes]", "[starts]", "order", "type"},
	"darray":         {"size", "rank", "[sizes]", "[distributions]", "[grid]", "order", "type"},
	"resized":        {"type", "lb", "extent"},
	"dup":            {"type"},
}

// Usage shows how to write a constructor, as in "contiguous(count, type)".
func Usage(constructor string) string {
	return constructor + "(" + strings.Join(parameters[constructor], ", ") + ")"
}

// Predefined reports whether t is a name, not a constructor.
func (t *Type) Predefined() bool { return parameters[t.Name] == nil }

// InBytes reports whether t's stride or displacements count bytes, not extents of the old type.
func (t *Type) InBytes() bool { return t.Name[0] == 'h' || t.Name == "struct" }

// Type evaluates a datatype expression. It checks the form of the arguments, not their values.
func (e *Expr) Type(vars Vars) (*Type, error) {
	v := evaluator{Vars: vars}
	t := v.datatype(e)
	if v.err != nil {
		return nil, v.err
	}
	return t, nil
}

func (t *Type) scalar(parameter string) *int64 {
	return map[string]*int64{
		"count": &t.Count, "length": &t.Length, "stride": &t.Stride,
		"lb": &t.LowerBound, "extent": &t.Extent, "size": &t.Ranks, "rank": &t.Rank,
	}[parameter]
}

func (t *Type) list(parameter string) *[]int64 {
	return map[string]*[]int64{
		"[lengths]": &t.Lengths, "[displacements]": &t.Displacements, "[grid]": &t.Grid,
		"[sizes]": &t.Sizes, "[subsizes]": &t.Subsizes, "[starts]": &t.Starts,
	}[parameter]
}

func (v *evaluator) datatype(e *Expr) *Type {
	t := &Type{Name: strings.TrimPrefix(e.name, "mpi_")}
	switch names := parameters[t.Name]; {
	case !v.proceed():
	case e.form != word && e.form != call:
		v.fail("expected a datatype, found %s", e.describe())
	case names == nil && e.form == call:
		v.fail("%s is not a datatype constructor", e.describe())
	case len(e.args) != len(names):
		v.fail("expected %s", Usage(t.Name))
	default:
		items := -1
		for i, parameter := range names {
			if n := v.argument(t, parameter, e.args[i]); n >= 0 {
				if items >= 0 && n != items {
					v.fail("the lists of %s differ in length", Usage(t.Name))
				}
				items = n
			}
		}
	}
	return t
}

// argument sets one field, and returns its length if it is a list, else -1.
func (v *evaluator) argument(t *Type, parameter string, e *Expr) int {
	switch {
	case parameter == "type":
		t.Old = v.datatype(e)
	case parameter == "order":
		if t.Fortran = e.name == "fortran"; e.form != word || !t.Fortran && e.name != "c" {
			v.fail("expected the order c or fortran, found %s", e.describe())
		}
	case parameter == "[types]":
		t.Members = each(v, e, v.datatype)
		return len(t.Members)
	case parameter == "[distributions]":
		t.Distributions = each(v, e, v.distribution)
		return len(t.Distributions)
	case parameter[0] == '[':
		*t.list(parameter) = each(v, e, v.integer)
		return len(*t.list(parameter))
	default:
		*t.scalar(parameter) = v.integer(e)
	}
	return -1
}

func (v *evaluator) distribution(e *Expr) Distribution {
	d := Distribution{Name: e.name}
	sized := e.name == "block" || e.name == "cyclic"
	if sized && len(e.args) == 1 {
		if d.Block = v.integer(e.args[0]); d.Block < 1 {
			v.fail("the block size of %s is %d, and must be positive", e.name, d.Block)
		}
	} else if e.form != word || !sized && e.name != "none" {
		v.fail("expected block, block(n), cyclic, cyclic(n) or none, found %s", e.describe())
	}
	return d
}

func (d Distribution) String() string {
	if d.Block == 0 {
		return d.Name
	}
	return fmt.Sprintf("%s(%d)", d.Name, d.Block)
}

// String gives an expression, without blanks, that evaluates to t.
func (t *Type) String() string {
	if t.Predefined() {
		return t.Name
	}
	var args []string
	for _, parameter := range parameters[t.Name] {
		args = append(args, t.format(parameter))
	}
	return t.Name + "(" + strings.Join(args, ",") + ")"
}

func (t *Type) format(parameter string) string {
	commas := strings.NewReplacer(" ", ",")
	switch {
	case parameter == "type":
		return t.Old.String()
	case parameter == "order" && t.Fortran:
		return "fortran"
	case parameter == "order":
		return "c"
	case parameter == "[types]":
		return commas.Replace(fmt.Sprint(t.Members))
	case parameter == "[distributions]":
		return commas.Replace(fmt.Sprint(t.Distributions))
	case parameter[0] == '[':
		return commas.Replace(fmt.Sprint(*t.list(parameter)))
	}
	return strconv.FormatInt(*t.scalar(parameter), 10)
}
