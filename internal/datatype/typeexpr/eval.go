package typeexpr

import (
	"errors"
	"fmt"
	"math/big"
)

// Vars are the values of the variables "rank" and "size".
type Vars struct{ Rank, Size int64 }

// Int evaluates an integer expression.
func (e *Expr) Int(vars Vars) (int64, error) {
	v := evaluator{Vars: vars}
	n := v.integer(e)
	return n, v.err
}

// Ints evaluates a list: "[1, 2, 4]", or "[3 of 2^i]" where i counts from 0.
func (e *Expr) Ints(vars Vars) ([]int64, error) {
	v := evaluator{Vars: vars}
	values := each(&v, e, v.integer)
	return values, v.err
}

// An evaluator keeps its first error; the values it returns after that mean nothing.
type evaluator struct {
	Vars
	index    int64
	inSeries bool
	terms    int
	err      error
}

func (v *evaluator) fail(format string, args ...any) {
	if v.err == nil {
		v.err = fmt.Errorf(format, args...)
	}
}

// proceed counts one term, and reports whether evaluation may go on.
func (v *evaluator) proceed() bool {
	if v.terms++; v.terms > MaxItems {
		v.fail("the expression expands to more than %d terms", MaxItems)
	}
	return v.err == nil
}

func (e *Expr) describe() string {
	switch e.form {
	case word, call:
		return fmt.Sprintf("%.40q", e.name)
	case list, series:
		return "a list"
	}
	return "a number"
}

func (v *evaluator) integer(e *Expr) int64 {
	switch {
	case !v.proceed():
	case e.form == number:
		return e.value
	case e.form == word && e.name == "rank":
		return v.Rank
	case e.form == word && e.name == "size":
		return v.Size
	case e.form == word && e.name == "i" && v.inSeries:
		return v.index
	case e.form == operator, e.form == call && len(e.args) == 2 && (e.name == "min" || e.name == "max"):
		n, err := apply(e.name, v.integer(e.args[0]), v.integer(e.args[1]))
		if err != nil {
			v.fail("%w", err)
		}
		return n
	default:
		v.fail("expected a number, rank or size, found %s", e.describe())
	}
	return 0
}

func apply(operator string, a, b int64) (int64, error) {
	x, y := big.NewInt(a), big.NewInt(b)
	switch operator {
	case "min":
		return min(a, b), nil
	case "max":
		return max(a, b), nil
	case "+":
		x.Add(x, y)
	case "-":
		x.Sub(x, y)
	case "*":
		x.Mul(x, y)
	case "^":
		if b < 0 || b > 63 {
			return 0, fmt.Errorf("the exponent %d is not between 0 and 63", b)
		}
		x.Exp(x, y, nil)
	default:
		if b == 0 {
			return 0, errors.New("division by zero")
		}
		if operator == "%" {
			return a % b, nil
		}
		x.Quo(x, y)
	}
	if !x.IsInt64() {
		return 0, fmt.Errorf("%d %s %d overflows 64 bits", a, operator, b)
	}
	return x.Int64(), nil
}

// each evaluates the items of a list.
func each[T any](v *evaluator, e *Expr, item func(*Expr) T) []T {
	var items []T
	switch e.form {
	case list:
		for _, arg := range e.args {
			items = append(items, item(arg))
		}
	case series:
		count := v.integer(e.args[0])
		if count < 0 {
			v.fail("a list cannot have %d items", count)
		}
		defer func(index int64, in bool) { v.index, v.inSeries = index, in }(v.index, v.inSeries)
		for i := int64(0); i < count && v.proceed(); i++ {
			v.index, v.inSeries = i, true
			items = append(items, item(e.args[1]))
		}
	default:
		v.fail("expected a list such as [1, 2], found %s", e.describe())
	}
	return items
}
