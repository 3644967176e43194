package driver

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gompio/gompio/fs/internal/posix"
)

var registry struct {
	sync.RWMutex
	drivers []Driver // only ever appended to
}

// Register makes a driver available by its name and, if it is a Detector, by detection.
// Call it from an init function. It panics if the name is taken, or is not a lower-case
// letter followed by lower-case letters, digits and underscores.
func Register(d Driver) {
	name := d.Name()
	if !regexp.MustCompile(`^[a-z][a-z0-9_]*$`).MatchString(name) {
		panic(fmt.Sprintf("driver: cannot register %q: a name is a lower-case letter, then letters, digits or underscores", name))
	}
	registry.Lock()
	defer registry.Unlock()
	if _, taken := find(registry.drivers, name); taken {
		panic(fmt.Sprintf("driver: cannot register %q twice", name))
	}
	registry.drivers = append(registry.drivers, d)
}

// Lookup finds a registered driver by its name, in any case.
func Lookup(name string) (Driver, bool) { return find(registered(), name) }

// All returns the drivers in the order of their registration.
func All() []Driver { return slices.Clone(registered()) }

// Detect returns the Detector that claims a file, which need not exist yet. Drivers
// registered later are asked first, so a program's own come before the built-in ones.
func Detect(name string) (Driver, bool) {
	var magic uint32
	for _, d := range slices.Backward(registered()) {
		switch detector := d.(type) {
		case posix.Identified: // these share one statfs, which may be a round trip
			if magic == 0 {
				magic = posix.MagicOf(name)
			}
			if posix.StatfsType(magic) == detector.Magic() {
				return d, true
			}
		case Detector:
			if detector.Detect(name) {
				return d, true
			}
		}
	}
	return nil, false
}

func registered() []Driver {
	registry.RLock()
	defer registry.RUnlock()
	return registry.drivers
}

func find(drivers []Driver, name string) (Driver, bool) {
	for _, d := range drivers {
		if strings.EqualFold(d.Name(), name) {
			return d, true
		}
	}
	return nil, false
}
