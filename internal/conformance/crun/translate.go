package crun

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
	"github.com/gompio/gompio/internal/datatype/typeexpr"
)

// code is one rank's MPI calls for a step. A statement in OK( ) is under test. The ranks of a
// step have equally many statements, of which some may be empty.
type code struct {
	statements []string
	values     []value
}

// A value is a field of the result, which the C expression has once the query has run.
type value struct{ field, query, expression string }

// variables are all that the statements use.
var variables = []string{
	"MPI_File fh", "MPI_File handles[4]", "MPI_Info info", "MPI_Group group", "MPI_Status status",
	"MPI_Request request", "MPI_Request requests[17]", "MPI_Datatype type", "MPI_Datatype types[17]", "MPI_Datatype etype",
	"MPI_Datatype filetype", "MPI_Offset offset", "MPI_Count size", "MPI_Aint lb", "MPI_Aint extent", "int n", "int error", "int fd",
	"char datarep[MPI_MAX_DATAREP_STRING + 1]", "unsigned char *buf", "unsigned char *bufs[17]", "unsigned char file[65536]",
}

func one(call, field, expression string) code {
	return code{[]string{"OK(" + call + ");"}, []value{{field, "", expression}}}
}

func calls(statements ...string) code { return code{statements: statements} }

// recipes are the calls other than data accesses. See argument for their $ words.
var recipes = map[string]code{
	"delete":  calls("OK(MPI_File_delete(path, MPI_INFO_NULL));"),
	"barrier": calls("MPI_Barrier(MPI_COMM_WORLD);"),
	"send":    calls("MPI_Send(NULL, 0, MPI_INT, $number, 0, MPI_COMM_WORLD);"),
	"recv":    calls("MPI_Recv(NULL, 0, MPI_INT, $number, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);"),
	"type": {[]string{"$makeType", "OK(MPI_Type_get_extent($type, &lb, &extent));"},
		[]value{{"size", "MPI_Type_size_x($type, &size);", "size"}, {"lb", "", "lb"}, {"extent", "", "extent"}}},
	"open":  calls("$makeInfo", "$fh = MPI_FILE_NULL;", "OK(MPI_File_open($comm, path, $modes, $info, &$fh));"),
	"close": calls("OK(MPI_File_close(&$fh));", "OK($fh == MPI_FILE_NULL ? MPI_SUCCESS : MPI_ERR_FILE);"),
	"sync":  calls("OK(MPI_File_sync($fh));"),
	"fence": calls("OK(MPI_File_sync($fh));", "MPI_Barrier(MPI_COMM_WORLD);", "OK(MPI_File_sync($fh));"),

	"set_view": calls("$makeEtype", "$makeType", "$makeInfo", "OK(MPI_File_set_view($fh, $number, $etype, $type, $datarep, $info));", "$freeType"),
	"get_view": {[]string{"OK(MPI_File_get_view($fh, &offset, &etype, &filetype, datarep));",
		"OK(MPI_Type_get_envelope(etype, &n, &n, &n, &n));", "OK(MPI_Type_get_envelope(filetype, &n, &n, &n, &n));"},
		[]value{{"disp", "", "offset"}, {"datarep", "", "datarep"}, {"etype_size", "MPI_Type_size_x(etype, &size);", "size"},
			{"filetype_size", "MPI_Type_size_x(filetype, &size);", "size"}, {"filetype_extent", "MPI_Type_get_extent(filetype, &lb, &extent);", "extent"}}},
	"set_size":      calls("OK(MPI_File_set_size($fh, $number));"),
	"preallocate":   calls("OK(MPI_File_preallocate($fh, $number));"),
	"get_size":      one("MPI_File_get_size($fh, &offset)", "size", "offset"),
	"set_atomicity": calls("OK(MPI_File_set_atomicity($fh, $number));"),
	"get_atomicity": one("MPI_File_get_atomicity($fh, &n)", "flag", "!!n"),
	"set_info":      calls("$makeInfo", "OK(MPI_File_set_info($fh, $info));"),
	"get_info":      calls("info = MPI_INFO_NULL;", "OK(MPI_File_get_info($fh, &info));", "OK(MPI_Info_free(&info));"),
	"get_amode":     one("MPI_File_get_amode($fh, &n)", "amode", "n"),
	"get_group": {[]string{"OK(MPI_File_get_group($fh, &group));", "OK(MPI_Group_size(group, &n));", "OK(MPI_Group_free(&group));"},
		[]value{{"size", "", "n"}}},
	"get_type_extent": {[]string{"$makeType", "OK(MPI_File_get_type_extent($fh, $type, &extent));"}, []value{{"extent", "", "extent"}}},

	"seek":                calls("OK(MPI_File_seek($fh, $number, $whence));"),
	"seek_shared":         calls("OK(MPI_File_seek_shared($fh, $number, $whence));"),
	"get_position":        one("MPI_File_get_position($fh, &offset)", "offset", "offset"),
	"get_position_shared": one("MPI_File_get_position_shared($fh, &offset)", "offset", "offset"),
	"get_byte_offset":     one("MPI_File_get_byte_offset($fh, $number, &offset)", "offset", "offset"),
}

// translate gives the C for an op. The hints go to every open.
func translate(op *scenario.Op, hints map[string]string) (c code) {
	recipe := recipes[op.Verb]
	if op.Access != nil {
		recipe = access(op)
	} else if op.Started != nil {
		op, recipe = op.Started, completion(op.Started, op.Verb == "poll")
	}
	expand := func(text string) string {
		return os.Expand(text, func(name string) string { return argument(op, name, hints) })
	}
	for _, statement := range recipe.statements {
		c.statements = append(c.statements, expand(statement))
	}
	for _, v := range recipe.values {
		c.values = append(c.values, value{v.field, expand(v.query), expand(v.expression)})
	}
	return c
}

func access(op *scenario.Op) code {
	c := calls("$makeType", "memset($buf = realloc($buf, $span), 0xee, $filled);")
	if op.Access.Write {
		c.statements = append(c.statements, "memcpy($buf, $data);")
	}
	position, last := "", map[scenario.Timing]string{scenario.Blocking: ", " + junkStatus, scenario.Nonblocking: ", &$request"}[op.Access.Timing]
	if op.Access.Pointer == scenario.Explicit {
		position = "$number, "
	}
	c.statements = append(c.statements, "OK(MPI_File_"+op.Verb+"($fh, "+position+"$memory, $count, $type"+last+"));")
	if op.Request != 0 {
		return c
	}
	end := completion(op, false)
	return code{append(c.statements, end.statements...), end.values}
}

// junkStatus shows up a call that leaves its status unset.
const junkStatus = "memset(&status, 0x11, sizeof status)"

func completion(op *scenario.Op, poll bool) (c code) {
	switch {
	case poll:
		c = calls("do error = MPI_Test(&$request, &n, "+junkStatus+"); while (!error && !n);", "OK(error);")
	case op.Access.Timing == scenario.Nonblocking:
		c = calls("OK(MPI_Wait(&$request, " + junkStatus + "));")
	case op.Access.Timing == scenario.Split:
		c = calls("OK(MPI_File_" + strings.TrimSuffix(op.Verb, "_begin") + "_end($fh, $memory, " + junkStatus + "));")
	}
	c.values = []value{{"count", "MPI_Get_count(&status, $type, &n);", "n"}, {"elements", "MPI_Get_elements(&status, $type, &n);", "n"}, {"data", "", "$buf"}}
	if op.Access.Write {
		c.values[2] = value{"intact", "", "!memcmp($buf, $data)"}
	}
	return c
}

// numbered names the variable of handle or request number n, of which most scenarios have only the first.
func numbered(first, others string, n int) string {
	if n == 0 {
		return first
	}
	return fmt.Sprintf("%s[%d]", others, n)
}

func argument(op *scenario.Op, name string, hints map[string]string) string {
	typeVariable := numbered("type", "types", op.Request)
	if op.Verb == "set_view" {
		typeVariable = "filetype"
	}
	switch name {
	case "fh":
		return numbered("fh", "handles", op.Handle)
	case "buf", "request":
		return numbered(name, name+"s", op.Request)
	case "memory":
		return strings.TrimSuffix(fmt.Sprintf("%s + %d", numbered("buf", "bufs", op.Request), op.Memory.Origin), " + 0")
	case "span":
		return fmt.Sprint(op.Memory.Size)
	case "filled":
		return fmt.Sprint(op.Filled())
	case "count":
		return fmt.Sprint(op.Count)
	case "data":
		return data(op.Data)
	case "type":
		return typeName(op.Type.Type, typeVariable)
	case "etype":
		return typeName(op.Etype.Type, "etype")
	case "makeType":
		return makeType(op.Type.Type, typeVariable)
	case "makeEtype":
		return makeType(op.Etype.Type, "etype")
	case "freeType":
		return choose(op.Type.Predefined(), "", "MPI_Type_free(&filetype);")
	case "makeInfo":
		return makeInfo(op, hints)
	case "info":
		return choose(makeInfo(op, hints) == "", "MPI_INFO_NULL", "info")
	case "datarep":
		return quote([]byte(op.Datarep))
	case "whence":
		return "MPI_SEEK_" + strings.ToUpper(op.Whence)
	case "comm":
		return choose(op.Self, "MPI_COMM_SELF", "MPI_COMM_WORLD")
	case "modes":
		return modes(op.Modes)
	}
	return choose(op.Number == scenario.Current, "MPI_DISPLACEMENT_CURRENT", fmt.Sprint(op.Number))
}

func choose(condition bool, then, otherwise string) string {
	if condition {
		return then
	}
	return otherwise
}

func modes(names []string) string {
	return choose(len(names) == 0, "0", "MPI_MODE_"+strings.ToUpper(strings.Join(names, " | MPI_MODE_")))
}

func makeInfo(op *scenario.Op, everyOpen map[string]string) string {
	hints := op.AllHints(everyOpen)
	text := choose(len(hints) == 0, "", "MPI_Info_create(&info);")
	for _, key := range slices.Sorted(maps.Keys(hints)) {
		text += fmt.Sprintf(gap+"MPI_Info_set(info, %s, %s);", quote([]byte(key)), quote([]byte(hints[key])))
	}
	return text
}

// quote gives a C string literal. A question mark is escaped, since two start a trigraph.
func quote(text []byte) string {
	var literal strings.Builder
	for _, c := range text {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '?' {
			fmt.Fprintf(&literal, `\%03o`, c)
		} else {
			literal.WriteByte(c)
		}
	}
	return `"` + literal.String() + `"`
}

// data gives a pointer and a length.
func data(d *scenario.Data) string {
	pointer := quote(d.Bytes)
	switch {
	case d.Pattern:
		pointer = fmt.Sprintf("pattern + %d", d.Seed)
	case len(d.Values) > 0 && slices.Contains([]string{"short", "int", "long", "float", "double"}, d.Element):
		pointer = array(d.Element, d.Values)
		if d.Element == "int" {
			pointer = cmp.Or(regularInts(d.Values), pointer)
		}
	}
	return fmt.Sprintf("%s, %d", pointer, len(d.Bytes))
}

// regularInts gives a call that makes a long list of values which repeats one progression, or "".
func regularInts(values []int64) string {
	const fewest = 32
	if len(values) < fewest {
		return ""
	}
	first, step, period := values[0], values[1]-values[0], len(values)
	if again := slices.Index(values[1:], first); again > 0 {
		period = again + 1
	}
	for k, v := range values {
		if v != first+int64(k%period)*step {
			return ""
		}
	}
	return fmt.Sprintf("ints(%d, %d, %d, %d)", len(values), first, step, period)
}

// array gives a compound literal, in brackets so that its commas pass through a macro.
func array[T int64 | string](element string, values []T) string {
	return fmt.Sprintf("((%s[]){%s})", element, cmp.Or(join(values), "0"))
}

func typeName(t *typeexpr.Type, variable string) string {
	return choose(t.Predefined(), "MPI_"+strings.ToUpper(t.Name), variable)
}

func makeType(t *typeexpr.Type, variable string) string {
	return choose(t.Predefined(), "", construct(t, variable, 0)+"MPI_Type_commit(&"+variable+");")
}

// construct gives the statements that leave a derived type in the variable.
func construct(t *typeexpr.Type, variable string, depth int) string {
	if t.Predefined() {
		return ""
	}
	if t.Name != "struct" {
		return fmt.Sprintf("%sMPI_Type_%s, &%s);"+gap, construct(t.Old, variable, depth), constructor(t, typeName(t.Old, variable)), variable)
	}
	text := fmt.Sprintf("{ MPI_Datatype members%d[%d] = {MPI_BYTE};"+gap, depth, max(1, len(t.Members)))
	for i, member := range t.Members {
		element := fmt.Sprintf("members%d[%d]", depth, i)
		text += choose(member.Predefined(), element+" = "+typeName(member, "")+";"+gap, construct(member, element, depth+1))
	}
	return text + fmt.Sprintf("MPI_Type_create_struct(%d, %s, %s, members%d, &%s); }"+gap,
		len(t.Members), array("int", t.Lengths), array("MPI_Aint", t.Displacements), depth, variable)
}

// constructor gives a call's name less "MPI_Type_", and its arguments less the last.
func constructor(t *typeexpr.Type, old string) string {
	displacements := array(choose(t.InBytes(), "MPI_Aint", "int"), t.Displacements)
	order := choose(t.Fortran, "MPI_ORDER_FORTRAN", "MPI_ORDER_C")
	var arguments string
	switch t.Name {
	case "dup":
		return "dup(" + old
	case "resized":
		return fmt.Sprintf("create_resized(%s, %d, %d", old, t.LowerBound, t.Extent)
	case "contiguous":
		arguments = fmt.Sprint(t.Count)
	case "vector", "hvector":
		arguments = join([]int64{t.Count, t.Length, t.Stride})
	case "indexed", "hindexed":
		arguments = fmt.Sprintf("%d, %s, %s", len(t.Lengths), array("int", t.Lengths), displacements)
	case "indexed_block", "hindexed_block":
		arguments = fmt.Sprintf("%d, %d, %s", len(t.Displacements), t.Length, displacements)
	case "subarray":
		arguments = fmt.Sprintf("%d, %s, %s, %s, %s", len(t.Sizes), array("int", t.Sizes), array("int", t.Subsizes), array("int", t.Starts), order)
	case "darray":
		var names, blocks []string
		for _, d := range t.Distributions {
			names = append(names, "MPI_DISTRIBUTE_"+strings.ToUpper(d.Name))
			blocks = append(blocks, choose(d.Block == 0, "MPI_DISTRIBUTE_DFLT_DARG", fmt.Sprint(d.Block)))
		}
		arguments = fmt.Sprintf("%d, %d, %d, %s, %s,"+gap+"%s, %s, %s", t.Ranks, t.Rank, len(t.Sizes), array("int", t.Sizes),
			array("int", names), array("int", blocks), array("int", t.Grid), order)
	}
	return fmt.Sprintf("%s%s(%s, %s", choose(slices.Contains([]string{"contiguous", "vector", "indexed"}, t.Name), "", "create_"), t.Name, arguments, old)
}

// body gives a scenario's steps as the lines of a function, given each rank's statements for each.
func body(s *scenario.Scenario, statements func(trace.Key, *scenario.Op) []string) string {
	var steps []string
	for i, step := range s.Steps {
		byRank := make([][]string, s.Ranks)
		for rank, op := range step.Ops {
			if op != nil {
				byRank[rank] = statements(trace.Key{Step: i, Rank: rank}, op)
			}
		}
		if line := foldRanks(byRank); i > 0 && step.Line == s.Steps[i-1].Line && step.Ops[0] != nil && step.Ops[0].Verb == "barrier" {
			steps[len(steps)-1] = pack([]string{steps[len(steps)-1], line})
		} else {
			steps = append(steps, line)
		}
	}
	return wrap(indent(foldLoops(foldLoops(steps, "i"), "j")))
}
