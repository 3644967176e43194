package doccheck

import (
	"context"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Sources is the text of a module's Go files, without indentation.
type Sources []string

// ReadSources reads the Go files under root.
func ReadSources(root string) (sources Sources, err error) {
	paths, err := Find(root, ".go")
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		sources = append(sources, wholeLines(string(content)))
	}
	return sources, nil
}

// Contain reports whether code is a run of whole lines of one file, at any indentation.
func (s Sources) Contain(code string) bool {
	excerpt := wholeLines(code)
	for _, source := range s {
		if strings.Contains(source, excerpt) {
			return true
		}
	}
	return false
}

func wholeLines(code string) string {
	var lines strings.Builder
	lines.WriteByte('\n')
	for line := range strings.Lines(strings.TrimSpace(code)) {
		lines.WriteString(strings.TrimSpace(line) + "\n")
	}
	return lines.String()
}

// Compile builds code against the module at root. It writes only in the folder scratch.
func Compile(ctx context.Context, root, scratch, code string) error {
	if _, err := parser.ParseFile(token.NewFileSet(), "", code, parser.PackageClauseOnly); err != nil {
		return fmt.Errorf("neither a whole Go file nor an excerpt of one in the repository: %w", err)
	}
	// Out of the module's tree as a reader's code is, it cannot import internal packages.
	file := filepath.Join(scratch, "block.go")
	if err := os.WriteFile(file, []byte(code), 0o600); err != nil {
		return err
	}
	// Listing with -export compiles, and saves the time to link.
	command := exec.CommandContext(ctx, "go", "list", "-export", file)
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}
