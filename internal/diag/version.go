package diag

import (
	"runtime/debug"
	"sync"
)

const module = "github.com/gompio/gompio"

// release is set by the linker in release archives.
var release string

// Version returns the module's version, or "devel" in a build that records none.
var Version = sync.OnceValue(func() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
})
