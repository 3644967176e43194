// Package cgen writes scenarios as C: many in one program that prints their traces, or one as
// a small program that checks itself. Both make exactly the same MPI calls.
package cgen

import (
	_ "embed"
	"fmt"
	"hash/fnv"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/gompio/gompio/internal/conformance/judge"
	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
)

var (
	//go:embed c/helpers.c
	helperText string
	//go:embed c/programs.tmpl
	programText string
)

type program struct {
	Name, Rule, Helpers, Main, Body string
	ProbeHints                      string
	Ranks                           int
	Classes                         []string
}

func (p program) render(name string) string {
	var text strings.Builder
	if err := template.Must(template.New("").Parse(programText)).ExecuteTemplate(&text, name, p); err != nil {
		panic(err) // the templates are constants, and a Builder cannot fail
	}
	return text.String()
}

var classes = strings.Fields(`ACCESS AMODE ARG BAD_FILE BUFFER CONVERSION COUNT DUP_DATAREP FILE FILE_EXISTS FILE_IN_USE
	INFO INFO_VALUE INTERN IO NO_MEM NO_SPACE NO_SUCH_FILE NOT_SAME OTHER QUOTA READ_ONLY REQUEST TRUNCATE TYPE UNKNOWN
	UNSUPPORTED_DATAREP UNSUPPORTED_OPERATION`)

// Runner gives the program that runs any of the cases by their index. Hints gives a scenario's
// hints for every open; those of the empty name go to the probe, since hints can choose the driver.
func Runner(cases []*judge.Case, hints func(name string) map[string]string) string {
	var main, names strings.Builder
	for i, c := range cases {
		calls := body(c, hints(c.Name), func(key trace.Key, call code) []string {
			return append(call.statements, report(key.Step, call.values, c.Prediction.Calls[key]))
		})
		if needsVersion31(c.Scenario) {
			calls = fmt.Sprintf("#if MPI_VERSION * 10 + MPI_SUBVERSION < 31\n    report(%q);\n#else\n%s#endif\n", trace.Skipped, calls)
		}
		fmt.Fprintf(&main, "static void scenario%d(void) {\n%s}\n\n", i, calls)
		fmt.Fprintf(&names, "scenario%d,\n", i)
	}
	fmt.Fprintf(&main, "static void (*const scenarios[])(void) = {\n%sNULL};", names.String())
	probeHints := info(&scenario.Op{Verb: "open"}, hints(""))
	uses := strings.ReplaceAll(main.String(), "OK(", "") + " require " + probeHints // the runner has an OK of its own
	return program{Main: main.String(), ProbeHints: probeHints, Helpers: helpers(uses), Classes: classes}.render("runner")
}

func needsVersion31(s *scenario.Scenario) bool {
	return slices.ContainsFunc(s.Steps, func(step scenario.Step) bool {
		op := step.Ops[0]
		return op != nil && op.Access != nil && op.Access.Collective && op.Access.Timing == scenario.Nonblocking
	})
}

func report(step int, values map[string]string, predicted model.Expectation) string {
	var format, arguments strings.Builder
	for _, field := range slices.Sorted(maps.Keys(values)) {
		if _, ok := predicted[field]; ok {
			format.WriteString(" " + field + "=%s")
			arguments.WriteString(", " + values[field])
		}
	}
	if format.Len() == 0 {
		return fmt.Sprintf("done(%d);", step)
	}
	return fmt.Sprintf(`GAVE(%d, "%s"%s);`, step, format.String(), arguments.String())
}

// Repro gives a standalone program that checks one case's required values.
func Repro(c *judge.Case) string {
	p := program{Name: c.Name, Rule: comment(c.Rule), Ranks: c.Ranks}
	p.Body = body(c, nil, func(key trace.Key, call code) []string {
		return checked(call, c.Prediction.Calls[key], key.Step < c.Prediction.Erroneous)
	})
	p.Main = p.render("repro main")
	p.Helpers = helpers(p.Main)
	return p.render("repro")
}

// comment makes prose safe inside a C comment, where blanks part what could end it or join lines.
var comment = strings.NewReplacer("*", " * ", "?", "? ", "\\", "\\.", "\x00", " ").Replace

func checked(call code, predicted model.Expectation, binding bool) (statements []string) {
	class := predicted["error"]
	for _, statement := range call.statements {
		if inner, isCall := strings.CutPrefix(statement, "OK("); isCall && (!binding || class.Level != model.Required) {
			statement = strings.TrimSuffix(inner, ");") + ";"
		} else if isCall && class.Text != trace.Success {
			statement = fmt.Sprintf("FAILS(%s, MPI_%s);", strings.TrimSuffix(inner, ");"), class.Text)
		}
		statements = append(statements, statement)
	}
	for _, field := range slices.Backward(slices.Sorted(maps.Keys(call.values))) {
		if want, ok := predicted[field]; ok && binding && want.Level == model.Required {
			if statement := expect(field, call.values[field], want); statement != "" {
				statements = append(statements, statement)
			}
		}
	}
	return statements
}

// longest is how many bytes a repro spells out; beyond it, it compares a checksum or a prefix.
const longest = 256

func expect(field, got string, want model.Value) string {
	if want.Levels == nil {
		if want.Text != "" && strings.Trim(want.Text, "-0123456789") == "" {
			return fmt.Sprintf("EXPECT(%q, %s, number(%s));", field, got, want.Text) // a number can be folded
		}
		return fmt.Sprintf("EXPECT(%q, %s, %q);", field, got, want.Text)
	}
	if len(want.Levels) > longest && slices.Max(want.Levels) == model.Required {
		hash := fnv.New32a()
		hash.Write([]byte(want.Text))
		return fmt.Sprintf(`EXPECT("checksum of %s", checksum(%s), "%d");`, field, got, hash.Sum32())
	}
	digits := []byte(want.Text)
	for i := range digits {
		if want.Levels[i/2] != model.Required {
			digits[i] = '.'
		}
	}
	text := strings.TrimRight(string(digits), ".")
	if text == "" {
		return ""
	}
	if len(text) < len(digits) {
		text += "*"
	}
	return fmt.Sprintf("EXPECT(%q, %s, %q);", field, got, text)
}

func body(c *judge.Case, hints map[string]string, finish func(trace.Key, code) []string) string {
	var lines []string
	for i, step := range c.Steps {
		byRank := make([][]string, c.Ranks)
		for rank, op := range step.Ops {
			if op != nil {
				byRank[rank] = finish(trace.Key{Step: i, Rank: rank}, translate(op, hints))
			}
		}
		lines = append(lines, foldRanks(byRank)...)
	}
	return indent(foldLoops(foldLoops(lines, "i"), "j"))
}

var (
	definedName = regexp.MustCompile(`(?m)^(?:#define (\w+)|struct (\w+)|static [^(\[;]*?(\w+)[(\[;])`)
	literal     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|/\*.*\*/`)
	identifier  = regexp.MustCompile(`\w+`)
)

// helpers gives the paragraphs of helpers.c that the code uses.
func helpers(code string) string {
	used := map[string]bool{}
	use := func(code string) {
		for _, name := range identifier.FindAllString(literal.ReplaceAllString(code, ""), -1) {
			used[name] = true
		}
	}
	use(code)
	var needed []string
	for _, paragraph := range slices.Backward(strings.Split(strings.TrimSpace(helperText), "\n\n")) {
		if match := definedName.FindStringSubmatch(paragraph); match != nil && used[match[1]+match[2]+match[3]] {
			use(paragraph)
			if strings.Contains(paragraph, "\n") {
				paragraph = "\n" + paragraph + "\n"
			}
			needed = append(needed, paragraph+"\n")
		}
	}
	slices.Reverse(needed)
	return strings.TrimSpace(strings.ReplaceAll(strings.Join(needed, ""), "\n\n\n", "\n\n")) + "\n"
}
