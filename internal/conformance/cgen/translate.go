package cgen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/datatype/typeexpr"
)

// code is one call in C. A statement in OK( ) is under test. Values holds, by field, an
// expression that gives the field's text afterwards.
type code struct {
	statements []string
	values     map[string]string
}

// recipes are the statements other than data accesses. See translate for their $ words.
var recipes = map[string]code{
	"truncate": {[]string{"truncate_file($number);"}, nil},
	"inspect":  {nil, map[string]string{"size": "file_size()", "data": "file_bytes(0, SEEK_SET)", "tail": "file_bytes(-64, SEEK_END)"}},
	"delete":   {[]string{"OK(MPI_File_delete(path, MPI_INFO_NULL));"}, nil},
	"barrier":  {[]string{"MPI_Barrier(MPI_COMM_WORLD);"}, nil},
	"send":     {[]string{"MPI_Send(&value, 1, MPI_INT, $number, 0, MPI_COMM_WORLD);"}, nil},
	"recv":     {[]string{"MPI_Recv(&value, 1, MPI_INT, $number, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);"}, nil},
	"type": {[]string{"filetype = $type;", "OK(MPI_Type_get_extent(filetype, &lb, &extent));"},
		map[string]string{"size": "size_of(filetype)", "lb": "number(lb)", "extent": "number(extent)"}},
	"open":  {[]string{"$fh = MPI_FILE_NULL;", "OK(MPI_File_open($comm, path, $modes, $hints, &$fh));"}, nil},
	"close": {[]string{"OK(MPI_File_close(&$fh));", "OK($fh == MPI_FILE_NULL ? MPI_SUCCESS : MPI_ERR_FILE);"}, nil},
	"sync":  {[]string{"OK(MPI_File_sync($fh));"}, nil},
	"fence": {[]string{"OK(MPI_File_sync($fh));", "MPI_Barrier(MPI_COMM_WORLD);", "OK(MPI_File_sync($fh));"}, nil},

	"set_view": {[]string{"filetype = $type;", "OK(MPI_File_set_view($fh, $number, $etype, filetype, $datarep, $hints));"}, nil},
	"get_view": {[]string{"OK(MPI_File_get_view($fh, &offset, &etype, &filetype, datarep));", "OK(decode(etype));", "OK(decode(filetype));"},
		map[string]string{"disp": "number(offset)", "datarep": "lower_case(datarep)", "etype_size": "size_of(etype)",
			"filetype_size": "size_of(filetype)", "filetype_extent": "extent_of(filetype)"}},
	"set_size":      {[]string{"OK(MPI_File_set_size($fh, $number));"}, nil},
	"preallocate":   {[]string{"OK(MPI_File_preallocate($fh, $number));"}, nil},
	"get_size":      {[]string{"OK(MPI_File_get_size($fh, &offset));"}, map[string]string{"size": "number(offset)"}},
	"set_atomicity": {[]string{"OK(MPI_File_set_atomicity($fh, $number));"}, nil},
	"get_atomicity": {[]string{"OK(MPI_File_get_atomicity($fh, &value));"}, map[string]string{"flag": "number(!!value)"}},
	"set_info":      {[]string{"OK(MPI_File_set_info($fh, $hints));"}, nil},
	"get_info":      {[]string{"info = MPI_INFO_NULL;", "OK(MPI_File_get_info($fh, &info));", "OK(MPI_Info_free(&info));"}, nil},
	"get_amode":     {[]string{"OK(MPI_File_get_amode($fh, &value));"}, map[string]string{"amode": "mode_names(value)"}},
	"get_group": {[]string{"OK(MPI_File_get_group($fh, &group));", "OK(MPI_Group_size(group, &value));", "OK(MPI_Group_free(&group));"},
		map[string]string{"size": "number(value)"}},
	"get_type_extent": {[]string{"OK(MPI_File_get_type_extent($fh, $type, &extent));"}, map[string]string{"extent": "number(extent)"}},

	"seek":                {[]string{"OK(MPI_File_seek($fh, $number, $whence));"}, nil},
	"seek_shared":         {[]string{"OK(MPI_File_seek_shared($fh, $number, $whence));"}, nil},
	"get_position":        {[]string{"OK(MPI_File_get_position($fh, &offset));"}, givesOffset},
	"get_position_shared": {[]string{"OK(MPI_File_get_position_shared($fh, &offset));"}, givesOffset},
	"get_byte_offset":     {[]string{"OK(MPI_File_get_byte_offset($fh, $number, &offset));"}, givesOffset},
}

var givesOffset = map[string]string{"offset": "number(offset)"}

func translate(op *scenario.Op, hints map[string]string) code {
	switch {
	case op.Access != nil:
		return access(op)
	case op.Started != nil:
		return completion(op.Started, op.Verb == "poll")
	case op.Verb == "file" && op.Data == nil:
		return code{statements: []string{"remove(path);"}}
	case op.Verb == "file":
		return code{statements: []string{"set_file(" + data(op.Data) + ");"}}
	}
	c := code{values: recipes[op.Verb].values}
	for _, statement := range recipes[op.Verb].statements {
		parts := strings.Split(statement, "$")
		for i, part := range parts[1:] {
			n := tokenLength(part)
			parts[i+1] = argument(op, part[:n], hints) + part[n:]
		}
		c.statements = append(c.statements, strings.Join(parts, ""))
	}
	if op.Verb == "set_view" && !op.Type.Predefined() {
		c.statements = append(c.statements, "MPI_Type_free(&filetype);")
	}
	return c
}

func argument(op *scenario.Op, name string, hints map[string]string) string {
	switch name {
	case "fh":
		return fmt.Sprintf("fh[%d]", op.Handle)
	case "type":
		return datatype(op.Type.Type)
	case "etype":
		return datatype(op.Etype.Type)
	case "datarep":
		return quote([]byte(op.Datarep))
	case "whence":
		return "MPI_SEEK_" + strings.ToUpper(op.Whence)
	case "comm":
		return map[bool]string{false: "MPI_COMM_WORLD", true: "MPI_COMM_SELF"}[op.Self]
	case "modes":
		if len(op.Modes) == 0 {
			return "0"
		}
		return "MPI_MODE_" + strings.ToUpper(strings.Join(op.Modes, " | MPI_MODE_"))
	case "hints":
		return info(op, hints)
	}
	if op.Number == scenario.Current {
		return "MPI_DISPLACEMENT_CURRENT"
	}
	return fmt.Sprint(op.Number)
}

func info(op *scenario.Op, everyOpen map[string]string) string {
	hints := map[string]string{}
	if op.Verb == "open" {
		maps.Copy(hints, everyOpen)
	}
	for _, hint := range op.Hints {
		hints[hint.Key] = hint.Value
	}
	text := "MPI_INFO_NULL"
	for _, key := range slices.Sorted(maps.Keys(hints)) {
		text = fmt.Sprintf("hint(%s, %s, %s)", text, quote([]byte(key)), quote([]byte(hints[key])))
	}
	return text
}

func memory(op *scenario.Op) string {
	if op.Memory.Origin != 0 {
		return fmt.Sprintf("buf[%d].memory + %d", op.Request, op.Memory.Origin)
	}
	return fmt.Sprintf("buf[%d].memory", op.Request)
}

func access(op *scenario.Op) code {
	buffer := fmt.Sprintf("buf[%d]", op.Request)
	arguments := []string{argument(op, "fh", nil)}
	if op.Access.Pointer == scenario.Explicit {
		arguments = append(arguments, fmt.Sprint(op.Number))
	}
	arguments = append(arguments, memory(op), fmt.Sprint(op.Count), buffer+".type")
	switch op.Access.Timing {
	case scenario.Blocking:
		arguments = append(arguments, "junk_status()")
	case scenario.Nonblocking:
		arguments = append(arguments, "&"+buffer+".request")
	}
	statements := []string{
		fmt.Sprintf("prepare(&%s, %s, %d, %s);", buffer, datatype(op.Type.Type), op.Memory.Size, data(op.Data)),
		fmt.Sprintf("OK(MPI_File_%s(%s));", op.Verb, strings.Join(arguments, ", ")),
	}
	if op.Request != 0 {
		return code{statements: statements}
	}
	c := completion(op, false)
	return code{append(statements, c.statements...), c.values}
}

func completion(op *scenario.Op, poll bool) code {
	buffer := fmt.Sprintf("buf[%d]", op.Request)
	c := code{values: map[string]string{
		"count": "count_in(" + buffer + ".type)", "elements": "elements_in(" + buffer + ".type)",
		"data": "contents(&" + buffer + ")", "intact": "intact(&" + buffer + ")",
	}}
	switch {
	case poll:
		c.statements = []string{"OK(test_until_done(&" + buffer + ".request));"}
	case op.Access.Timing == scenario.Nonblocking:
		c.statements = []string{"OK(MPI_Wait(&" + buffer + ".request, junk_status()));"}
	case op.Access.Timing == scenario.Split:
		c.statements = []string{fmt.Sprintf("OK(MPI_File_%s_end(fh[%d], %s, junk_status()));", strings.TrimSuffix(op.Verb, "_begin"), op.Handle, memory(op))}
	}
	return c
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
	if d == nil {
		return "NULL, 0"
	}
	pointer := quote(d.Bytes)
	switch step, regular := progression(d.Values); {
	case d.Pattern:
		pointer = fmt.Sprintf("pattern(%d, %d)", len(d.Bytes), d.Seed)
	case len(d.Values) == 0:
	case d.Element == "int" && regular:
		pointer = fmt.Sprintf("ints(%d, %d, %d)", len(d.Values), d.Values[0], step)
	case slices.Contains([]string{"short", "int", "long", "float", "double"}, d.Element):
		pointer = array(d.Element, d.Values)
	}
	return fmt.Sprintf("%s, %d", pointer, len(d.Bytes))
}

// array gives a compound literal, in brackets so that its commas pass through a macro.
func array[T any](element string, values []T) string {
	return fmt.Sprintf("((%s[]){%s})", element, cmp.Or(join(values), "0"))
}

func datatype(t *typeexpr.Type) string {
	if t.Predefined() {
		return "MPI_" + strings.ToUpper(t.Name)
	}
	displacements := array("int", t.Displacements)
	if t.InBytes() {
		displacements = array("MPI_Aint", t.Displacements)
	}
	order := map[bool]string{false: "MPI_ORDER_C", true: "MPI_ORDER_FORTRAN"}[t.Fortran]
	var arguments string
	switch t.Name {
	case "dup":
		return "type_dup(" + datatype(t.Old) + ")"
	case "resized":
		return fmt.Sprintf("type_resized(%s, %d, %d)", datatype(t.Old), t.LowerBound, t.Extent)
	case "struct":
		return fmt.Sprintf("type_struct(%d, %s, %s, %s)", len(t.Members), array("int", t.Lengths), displacements, members(t))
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
		arguments = fmt.Sprintf("%d, %d, %d, %s, %s, %s, %s", t.Ranks, t.Rank, len(t.Sizes), array("int", t.Sizes), distributions(t), array("int", t.Grid), order)
	}
	return fmt.Sprintf("type_%s(%s, %s)", t.Name, arguments, datatype(t.Old))
}

func members(t *typeexpr.Type) string {
	var types []string
	for _, member := range t.Members {
		types = append(types, datatype(member))
	}
	return "((MPI_Datatype[]){" + cmp.Or(strings.Join(types, ", "), "MPI_BYTE") + "})"
}

func distributions(t *typeexpr.Type) string {
	var names, blocks []string
	for _, d := range t.Distributions {
		block := "MPI_DISTRIBUTE_DFLT_DARG"
		if d.Block != 0 {
			block = fmt.Sprint(d.Block)
		}
		names, blocks = append(names, "MPI_DISTRIBUTE_"+strings.ToUpper(d.Name)), append(blocks, block)
	}
	return array("int", names) + ", " + array("int", blocks)
}
