package suite

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// A Printer writes lines, and keeps a line of progress below them when there is a terminal.
type Printer struct {
	out      io.Writer
	terminal io.Writer
	progress string
	err      error
}

// NewPrinter prints lines to out, and progress to status if that is a terminal.
func NewPrinter(out, status io.Writer) *Printer {
	p := &Printer{out: out, terminal: io.Discard}
	if file, ok := status.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.terminal = file
	}
	return p
}

const eraseLine = "\r\x1b[K"

// Println writes one or more lines.
func (p *Printer) Println(text string) {
	fmt.Fprint(p.terminal, eraseLine)
	if p.err == nil {
		_, p.err = fmt.Fprintln(p.out, text)
	}
	fmt.Fprint(p.terminal, p.progress)
}

// Err is the error that ended the printing of lines, if any.
func (p *Printer) Err() error { return p.err }

// Progress replaces the line of progress; an empty one removes it.
func (p *Printer) Progress(text string) {
	p.progress = text
	fmt.Fprint(p.terminal, eraseLine, text)
}
