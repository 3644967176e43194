package scenario

import (
	"errors"
	"fmt"
	"strings"
)

// scan calls visit for each byte outside double quotes, with the depth of the brackets around
// it, until visit returns false. A bracket is outside itself.
func scan(text string, visit func(i, depth int) bool) error {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		c := text[i]
		if quoted {
			if quoted = c != '"'; c == '\\' {
				i++
			}
			continue
		}
		if strings.IndexByte(")]}", c) >= 0 {
			if depth--; depth < 0 {
				return fmt.Errorf("%q closes nothing", c)
			}
		}
		if !visit(i, depth) {
			return nil
		}
		if quoted = c == '"'; strings.IndexByte("([{", c) >= 0 {
			depth++
		}
	}
	if quoted {
		return errors.New("a quote is not closed")
	}
	if depth > 0 {
		return errors.New("a bracket is not closed")
	}
	return nil
}

// uncomment cuts a line at its comment, and checks its quotes and brackets.
func uncomment(line string) (string, error) {
	end := len(line)
	err := scan(line, func(i, _ int) bool {
		if line[i] == '#' {
			end = i
		}
		return end == len(line)
	})
	if err == nil && end < len(line) {
		return uncomment(line[:end])
	}
	return line, err
}

// split cuts checked text at the separators that lie outside quotes and brackets.
func split(text, separators string) (parts []string) {
	start := 0
	_ = scan(text, func(i, depth int) bool {
		if depth == 0 && strings.IndexByte(separators, text[i]) >= 0 {
			parts, start = append(parts, text[start:i]), i+1
		}
		return true
	})
	return append(parts, text[start:])
}

func words(text string) (found []string) {
	for _, word := range split(text, " \t") {
		if word != "" {
			found = append(found, word)
		}
	}
	return found
}

// firstWord gives a line's keyword in lower case, and the rest.
func firstWord(text string) (keyword, rest string) {
	if i := strings.IndexAny(text, " \t"); i >= 0 {
		text, rest = text[:i], strings.TrimSpace(text[i:])
	}
	return strings.ToLower(text), rest
}

func isNameByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func nameLength(text string) (n int) {
	for n < len(text) && isNameByte(text[n]) {
		n++
	}
	return n
}

// A row is the value of a variable: its own text under "", and a table's other columns by name.
type row map[string]string

// substitute replaces $name and $name.column outside quotes.
func substitute(text string, variables map[string]row) (string, error) {
	var out strings.Builder
	var err error
	done := 0
	_ = scan(text, func(i, _ int) bool {
		if text[i] != '$' {
			return true
		}
		end := i + 1 + nameLength(text[i+1:])
		value, column := variables[strings.ToLower(text[i+1:end])], ""
		if rest, ok := strings.CutPrefix(text[end:], "."); ok && nameLength(rest) > 0 {
			column = strings.ToLower(rest[:nameLength(rest)])
			end += 1 + len(column)
		}
		cell, ok := value[column]
		if !ok {
			err = fmt.Errorf("%.40s has no value here", text[i:end])
		} else if out.Len() > MaxLineBytes {
			err = fmt.Errorf("the line grows past %d bytes", MaxLineBytes)
		}
		out.WriteString(text[done:i] + cell)
		done = end
		return err == nil
	})
	return out.String() + text[done:], err
}

// choose replaces each {a | b | ...} with the rank's alternative; they repeat if ranks are left.
func choose(text string, rank, nesting int) (string, error) {
	var out strings.Builder
	var err error
	done, opened, braces := 0, 0, 0
	_ = scan(text, func(i, _ int) bool {
		if text[i] == '{' {
			if braces++; braces == 1 {
				opened = i
			}
			if nesting+braces > MaxNesting {
				err = fmt.Errorf("braces nest more than %d deep", MaxNesting)
			}
		} else if text[i] == '}' && braces > 0 {
			if braces--; braces == 0 {
				var chosen string
				alternatives := split(text[opened+1:i], "|")
				chosen, err = choose(strings.TrimSpace(alternatives[rank%len(alternatives)]), rank, nesting+1)
				out.WriteString(text[done:opened] + chosen)
				done = i + 1
			}
		}
		return err == nil
	})
	return out.String() + text[done:], err
}
