// Package doccheck keeps the manual true: its Go code compiles, and its links lead somewhere.
package doccheck

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// A Page is what can be checked in one Markdown file.
type Page struct {
	Path    string
	Code    []Block
	Links   []string
	Anchors []string
}

// A Block is a fenced block of Go.
type Block struct {
	Line int
	Text string
}

// Find lists the files under root that have the extension, less hidden folders and releases.
func Find(root, extension string) (paths []string, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		if entry.IsDir() && path != root && (name[0] == '.' || name == "dist") {
			return filepath.SkipDir
		}
		if filepath.Ext(name) == extension {
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}

// Read parses a Markdown file as GitHub does.
func Read(path string) (*Page, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	page := &Page{Path: path}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	return page, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			page.add(node, source)
		}
		return ast.WalkContinue, nil
	})
}

func (p *Page) add(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.Link:
		p.Links = append(p.Links, string(node.Destination))
	case *ast.Image:
		p.Links = append(p.Links, string(node.Destination))
	case *ast.Heading:
		plain := slug(string(node.Lines().Value(source)))
		anchor := plain
		for n := 1; slices.Contains(p.Anchors, anchor); n++ {
			anchor = fmt.Sprintf("%s-%d", plain, n)
		}
		p.Anchors = append(p.Anchors, anchor)
	case *ast.FencedCodeBlock:
		if strings.EqualFold(string(node.Language(source)), "go") {
			line := 1 + bytes.Count(source[:node.Info.Segment.Start], []byte("\n"))
			p.Code = append(p.Code, Block{line, string(node.Lines().Value(source))})
		}
	}
}

func slug(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

// CheckLink returns an error if a relative link on the page leads to no file or no heading.
func (p *Page) CheckLink(link string) error {
	address, err := url.Parse(link)
	if err != nil || address.IsAbs() {
		return err
	}
	path := p.Path
	if address.Path != "" {
		path = filepath.Join(filepath.Dir(p.Path), address.Path)
	}
	if _, err := os.Stat(path); err != nil || address.Fragment == "" || filepath.Ext(path) != ".md" {
		return err
	}
	target, err := Read(path)
	if err == nil && !slices.Contains(target.Anchors, address.Fragment) {
		return fmt.Errorf("%s has no heading #%s", path, address.Fragment)
	}
	return err
}
