package crun

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/suite"
	"github.com/gompio/gompio/internal/conformance/trace"
)

type reproProgram struct {
	Name, Rule, Standard, Declarations, Body string
	Ranks                                    int
	Race                                     bool
	Uses                                     map[string]bool // the names in Body
}

var (
	literalOrName = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\w+`)
	declaredName  = regexp.MustCompile(`(\w+)(\[.*)?$`)
	// comment makes prose safe inside a C comment, where blanks part what could end it or join lines.
	comment = strings.NewReplacer("*", " * ", "?", "? ", "\\", "\\.", "\x00", " ").Replace
)

// Repro gives a standalone program that makes a case's calls, with the hints at every open, and
// checks the values that the standard requires.
func Repro(c *suite.Case, hints map[string]string) string {
	p := reproProgram{Name: c.Name, Rule: comment(c.Rule), Standard: model.Standard, Ranks: c.Ranks, Race: c.Race, Uses: map[string]bool{}}
	if c.Steps[0].Ops[0] == nil || c.Steps[0].Ops[0].Verb != "file" {
		p.Body = "    remove(path); MPI_Barrier(MPI_COMM_WORLD);\n"
	}
	sections := map[string]bool{}
	p.Body += body(c.Scenario, func(key trace.Key, op *scenario.Op) []string {
		predicted := c.Prediction.Calls[key]
		if key.Step >= c.Prediction.Erroneous {
			predicted = nil
		}
		for _, value := range predicted {
			sections[value.Rule.Section] = sections[value.Rule.Section] || value.Level == model.Required && value.Text != trace.Success
		}
		switch {
		case op.Verb == "barrier" && key.Step == len(c.Steps)-1:
			return nil
		case op.Verb == "inspect":
			return inspection(predicted)
		case op.Verb == "truncate":
			return []string{fmt.Sprintf(`EXPECT("ftruncate", ftruncate(fd = open(path, O_WRONLY | O_CREAT, 0666), %d), 0);`, op.Number), "close(fd);"}
		case op.Verb == "file" && op.Data == nil:
			return []string{"remove(path);"}
		case op.Verb == "file":
			return []string{fmt.Sprintf(`EXPECT("write", write(fd = creat(path, 0666), %s), %d);`, data(op.Data), len(op.Data.Bytes)), "close(fd);"}
		}
		return checked(translate(op, hints), predicted, op.Subject())
	})
	for _, section := range slices.Sorted(maps.Keys(sections)) {
		p.Standard += choose(sections[section], ", "+section, "")
	}
	for _, name := range literalOrName.FindAllString(p.Body, -1) {
		p.Uses[name] = true
	}
	declarations := []string{`const char *path = "gompio-repro.dat";`, "int me, ranks;"}
	for _, variable := range append(slices.Clone(variables), patternVariable(c)) {
		if p.Uses[declaredName.FindStringSubmatch(variable)[1]] {
			declarations = append(declarations, choose(strings.HasPrefix(variable, "unsigned"), "static ", "")+variable+";")
		}
	}
	p.Declarations = wrap(indent([]string{pack(declarations)}))
	return render("repro.c.tmpl", p)
}

func required(predicted model.Expectation, field string) (model.Value, bool) {
	want, ok := predicted[field]
	return want, ok && want.Level == model.Required
}

func checked(call code, predicted model.Expectation, op *scenario.Op) (statements []string) {
	class, binding := required(predicted, "error")
	for _, statement := range call.statements {
		if inner, tested := strings.CutPrefix(strings.TrimSuffix(statement, ");"), "OK("); tested && !binding {
			statement = "(void)(" + inner + ");"
		} else if tested && class.Text != trace.Success {
			statement = fmt.Sprintf("FAILS(%s, MPI_%s);", inner, class.Text)
		}
		statements = append(statements, statement)
	}
	for _, v := range call.values {
		want, binding := required(predicted, v.field)
		if v.field == "elements" && op.Type.Predefined() && !op.Type.Map.HasPair {
			continue // it is the count
		}
		statement := ""
		if binding {
			statement = pack([]string{v.query, expect(v, want)})
		}
		statements = append(statements, statement)
	}
	return statements
}

func expect(v value, want model.Value) string {
	switch {
	case v.field == "data":
		return expectBytes("the buffer", v.expression, want)
	case v.field == "amode":
		want.Text = modes(strings.Split(want.Text, "+"))
	case v.field == "datarep":
		v.expression, want.Text = fmt.Sprintf("!strcasecmp(datarep, %q)", want.Text), "1"
	case want.Text == trace.Undefined:
		want.Text = "MPI_UNDEFINED"
	}
	return fmt.Sprintf("EXPECT(%q, %s, %s);", v.field, v.expression, want.Text)
}

func inspection(predicted model.Expectation) []string {
	size, binding := required(predicted, "size")
	switch {
	case !binding:
		return nil
	case size.Text == trace.Absent:
		return []string{`EXPECT("the file exists", !access(path, F_OK), 0);`}
	}
	statements := []string{fmt.Sprintf(`EXPECT("the file's size", lseek(fd = open(path, O_RDONLY), 0, SEEK_END), %s);`, size.Text)}
	for _, part := range []struct{ field, what, seek string }{
		{"data", "the file", "0, SEEK_SET"}, {"tail", "the file's tail", fmt.Sprint(-trace.Tail, ", SEEK_END")},
	} {
		if want := predicted[part.field]; slices.Contains(want.Levels, model.Required) {
			statements = append(statements, fmt.Sprintf("lseek(fd, %s);", part.seek),
				fmt.Sprintf(`EXPECT("read", read(fd, file, %d), %[1]d);`, len(want.Levels)), expectBytes(part.what, "file", want))
		}
	}
	return append(statements, "close(fd);")
}

// expectBytes gives the statement that finds the first wrong byte.
func expectBytes(what, pointer string, want model.Value) string {
	bytes, _ := hex.DecodeString(want.Text) // the model encoded it
	var ints []int64
	for word := range slices.Chunk(bytes[:len(bytes)&^3], 4) {
		ints = append(ints, int64(int32(binary.NativeEndian.Uint32(word))))
	}
	if call := regularInts(ints); call != "" && len(bytes)%4 == 0 && slices.Max(want.Levels) == model.Required {
		return fmt.Sprintf("expect_same(__LINE__, %q, %s, %s, %d);", what, pointer, call, len(bytes))
	}
	const runsInALiteral = 16
	var literals []string
	for some := range slices.Chunk(runs(bytes, want.Levels), runsInALiteral) {
		literals = append(literals, strings.Join(some, " "))
	}
	return fmt.Sprintf(`expect_bytes(__LINE__, %q, %s, "%s");`, what, pointer, strings.Join(literals, ` "`+gap+`"`))
}

// runs describes bytes in the notation of expect_bytes.
func runs(bytes []byte, levels []model.Level) (found []string) {
	for len(bytes) > 0 {
		length := func(step int) (n int) {
			for n < len(bytes) && levels[n] == model.Required && int(bytes[n]) == int(bytes[0])+n*step {
				n++
			}
			return n
		}
		first, kind, n := bytes[0], '*', length(0)
		if rising := length(1); rising > n {
			kind, n = '+', rising
		} else if n == 0 {
			first, kind, n = 0, '?', slices.Index(append(levels[:len(levels):len(levels)], model.Required), model.Required)
		}
		found, bytes, levels = append(found, fmt.Sprintf("%02x%c%d", first, kind, n)), bytes[n:], levels[n:]
	}
	return found
}
