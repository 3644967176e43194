package crun

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/suite"
	"github.com/gompio/gompio/internal/conformance/trace"
)

//go:embed c
var sources embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"upper": strings.ToUpper}).ParseFS(sources, "c/*"))
})

func render[T runnerProgram | reproProgram](name string, program T) string {
	var text strings.Builder
	if err := templates().ExecuteTemplate(&text, name, program); err != nil {
		panic(err) // the templates are constants, and a Builder cannot fail
	}
	return text.String()
}

type runnerProgram struct {
	Bodies, Variables, Classes, Modes []string
	Marker                            string
	Payload, Window, Tail             int
	Tick                              time.Duration
}

var classes = strings.Fields(`ACCESS AMODE ARG BAD_FILE BUFFER CONVERSION COUNT DUP_DATAREP FILE FILE_EXISTS FILE_IN_USE
	INFO INFO_VALUE INTERN IO NO_MEM NO_SPACE NO_SUCH_FILE NOT_SAME OTHER QUOTA READ_ONLY REQUEST TRUNCATE TYPE UNKNOWN
	UNSUPPORTED_DATAREP UNSUPPORTED_OPERATION`)

// runnerSource gives the program that runs any range of the bodies, and prints their traces.
func runnerSource(bodies []string, cases ...*suite.Case) string {
	return render("runner.c.tmpl", runnerProgram{
		Bodies: bodies, Variables: append(slices.Clone(variables), patternVariable(cases...)), Classes: classes, Modes: scenario.Modes,
		Marker: marker, Payload: payloadBytes, Window: trace.Window, Tail: trace.Tail, Tick: tick,
	})
}

// patternVariable declares as many pattern bytes as the cases use.
func patternVariable(cases ...*suite.Case) string {
	size := int64(1)
	for _, c := range cases {
		for _, op := range c.Ops() {
			if op.Data != nil && op.Data.Pattern {
				size = max(size, op.Data.Seed+int64(len(op.Data.Bytes)))
			}
		}
	}
	return fmt.Sprintf("unsigned char pattern[%d]", size)
}

// probeBody opens a file under the hints, since they can choose the driver, and describes it.
func probeBody(hints map[string]string) string {
	return wrap(pack(append(translate(&scenario.Op{Verb: "open", Modes: []string{"rdwr", "create"}}, hints).statements, "probe();\n")))
}

func tracedBody(c *suite.Case, hints map[string]string) string {
	needsVersion31 := false
	text := body(c.Scenario, func(key trace.Key, op *scenario.Op) []string {
		needsVersion31 = needsVersion31 || op.Access != nil && op.Access.Collective && op.Access.Timing == scenario.Nonblocking
		call, report := translate(op, hints), ""
		switch {
		case op.Verb == "inspect":
			report = "put_file(); "
		case op.Verb == "truncate":
			call = calls(fmt.Sprintf(`set_file(%d, "", 0);`, op.Number))
		case op.Verb == "file" && op.Data == nil:
			call = calls("remove(path);")
		case op.Verb == "file":
			call = calls("set_file(0, " + data(op.Data) + ");")
		case c.FollowsFixture(key.Step):
			call.statements = append(call.statements, "close(open_uncached());")
		}
		for _, v := range call.values {
			report += v.query + put(v, op)
		}
		return append(call.statements, fmt.Sprintf("if (succeeded(%d)) { %send_line(); }", key.Step, report))
	})
	if needsVersion31 {
		return fmt.Sprintf("#if MPI_VERSION * 10 + MPI_SUBVERSION < 31\nput(%q), end_line();\n#else\n%s#endif\n", trace.Skipped, text)
	}
	return text
}

func put(v value, op *scenario.Op) string {
	kind := "number"
	switch v.field {
	case "count", "elements":
		kind = "count"
	case "amode":
		kind = "modes"
	case "datarep":
		kind = "word"
	case "data":
		kind, v.expression = "bytes", fmt.Sprintf("%s, %d", v.expression, op.Subject().Filled())
	}
	return fmt.Sprintf("put_%s(%q, %s); ", kind, v.field, v.expression)
}
