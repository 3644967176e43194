package doccheck

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../../.."

func manual(t *testing.T) (pages []*Page) {
	t.Helper()
	paths, err := Find(root, ".md")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		page, err := Read(path)
		require.NoError(t, err)
		pages = append(pages, page)
	}
	return pages
}

func TestManualsCodeCompiles(t *testing.T) {
	sources, err := ReadSources(root)
	require.NoError(t, err)
	for _, page := range manual(t) {
		for _, block := range page.Code {
			if !sources.Contain(block.Text) {
				assert.NoError(t, Compile(t.Context(), root, t.TempDir(), block.Text), "%s:%d", page.Path, block.Line)
			}
		}
	}
}

func TestManualsLinksResolve(t *testing.T) {
	for _, page := range manual(t) {
		for _, link := range page.Links {
			assert.NoError(t, page.CheckLink(link), "%s links to %s", page.Path, link)
		}
	}
}

func TestReadFindsCodeAndLinks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	require.NoError(t, os.WriteFile(path, []byte(
		"# The `Go` guide!\n\n```go\nx := a[i](j)\n```\n\n```sh\nls\n```\n\n## Twice\n## Twice\n\n"+
			"| a |\n|---|\n| [up](#the-go-guide) |\n\n![picture](lost.svg)\n"), 0o600))
	page, err := Read(path)
	require.NoError(t, err)
	assert.Equal(t, []Block{{3, "x := a[i](j)\n"}}, page.Code)
	assert.Equal(t, []string{"#the-go-guide", "lost.svg"}, page.Links)

	for _, good := range []string{"#the-go-guide", "page.md#twice-1", ".", "https://example.com/a#b"} {
		assert.NoError(t, page.CheckLink(good), good)
	}
	for _, bad := range []string{"lost.svg", "#twice-2", "page.md#guide"} {
		assert.Error(t, page.CheckLink(bad), bad)
	}
}

func TestExcerptsAreWholeLines(t *testing.T) {
	sources := Sources{wholeLines("func f() {\n\tfirst()\n\tsecond(1)\n\tthird()\n}\n")}
	assert.True(t, sources.Contain("first()\nsecond(1)\n"))
	assert.False(t, sources.Contain("first()\nthird()\n"))
	assert.False(t, sources.Contain("cond(1)\n"))
}

func TestCompileFindsFaults(t *testing.T) {
	compile := func(code string) error { return Compile(t.Context(), root, t.TempDir(), code) }
	const head = "// Package p is a sample.\npackage p\nimport \"github.com/gompio/gompio/"
	assert.NoError(t, compile(head+"datatype\"\nvar _ = datatype.Int\n"))
	assert.ErrorContains(t, compile(head+"datatype\"\nvar _ = datatype.Lost\n"), "undefined: datatype.Lost")
	assert.ErrorContains(t, compile(head+"internal/diag\"\nvar _ = diag.Version\n"), "internal package")
	assert.ErrorContains(t, compile("x := 1\n"), "neither a whole Go file")
}
