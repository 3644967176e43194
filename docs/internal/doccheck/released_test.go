package doccheck

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	// With these, a change to the product makes go test run the released programs again.
	_ "github.com/gompio/gompio/checkpoint"
	_ "github.com/gompio/gompio/comm/transporttest"
	_ "github.com/gompio/gompio/conformance"
	_ "github.com/gompio/gompio/fs/aferofs"
	_ "github.com/gompio/gompio/fs/driver/drivertest"
)

// released holds the programs of the released manual, and a use of each name that it shows. They are
// users' code: when one fails, mend the product.
const released = "./testdata/released"

func run(t *testing.T, dir, program string, arguments ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, arguments...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func TestReleasedProgramsRun(t *testing.T) {
	bin := t.TempDir()
	run(t, released, "go", "build", "-buildvcs=false", "-ldflags=-s", "-o", bin, "./...")
	for _, program := range []struct{ name, prints, leaves string }{
		{"hello", "rank 3 of 4 over local", ""},
		{"simulate", "", "heat.npy"},
		{"interleave", "", "numbers.bin"},
		{"views", "rank 3 verified", ""},
		{"checkpoint", "verified", ""},
	} {
		t.Run(program.name, func(t *testing.T) {
			dir := t.TempDir()
			assert.Contains(t, run(t, dir, filepath.Join(bin, program.name)), program.prints)
			if program.leaves != "" {
				assert.FileExists(t, filepath.Join(dir, program.leaves))
				run(t, dir, filepath.Join(bin, program.name)) // over what the first run left
			}
		})
	}
}

// Package conformance runs the long suite already, so the manual's call of it is only compiled.
func TestReleasedTestsAndNames(t *testing.T) {
	output := run(t, released, "go", "test", "-v", "-vet=off", "-skip", "TestConformance", "./manual")
	for _, name := range []string{"TestRestart", "Example", "ExampleNew", "ExampleRegister"} {
		assert.Contains(t, output, "--- PASS: "+name+" ")
	}
}
