//go:build mpi

package main

// #include <string.h>
// #include <unistd.h>
//
// // next_setting returns the first entry from *index on that is for gompio, or NULL.
// static char *next_setting(int *index) {
//     for (char *entry; environ && (entry = environ[*index]);) {
//         ++*index;
//         if (!strncmp(entry, "GOMPIO_", 7) || !strncmp(entry, "ROMIO_", 6)) return entry;
//     }
//     return NULL;
// }
import "C"

import (
	"os"
	"slices"
	"strings"
	"sync"
)

// settings are gompio's entries in Go's copy of the environment.
var settings = struct {
	sync.Mutex
	entries []string
}{entries: slices.DeleteFunc(os.Environ(), func(entry string) bool {
	return !strings.HasPrefix(entry, "GOMPIO_") && !strings.HasPrefix(entry, "ROMIO_")
})}

// refreshSettings catches up with what the program has set and unset, since ROMIO reads its
// variables at each open.
func refreshSettings() {
	settings.Lock()
	defer settings.Unlock()
	var entries []string
	var index C.int
	for entry := C.next_setting(&index); entry != nil; entry = C.next_setting(&index) {
		entries = append(entries, C.GoString(entry))
	}
	if slices.Equal(entries, settings.entries) {
		return
	}
	// Errors are for names that no environment holds.
	for _, entry := range settings.entries {
		name, _, _ := strings.Cut(entry, "=")
		if !slices.ContainsFunc(entries, func(e string) bool { return strings.HasPrefix(e, name+"=") }) {
			_ = os.Unsetenv(name)
		}
	}
	for _, entry := range entries {
		if name, value, _ := strings.Cut(entry, "="); os.Getenv(name) != value {
			_ = os.Setenv(name, value)
		}
	}
	settings.entries = entries
}
