package driver

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var registry struct {
	sync.RWMutex
	drivers []Driver // replaced, never changed in place
}

// Register makes a driver available by its name and, if it is a Detector, by detection.
// Call it from an init function. It replaces a Mounted driver of that name, such as a built-in
// one. It panics if another kind has the name, or if that is not a lower-case letter followed by
// lower-case letters, digits and underscores.
func Register(d Driver) {
	name := d.Name()
	if !regexp.MustCompile(`^[a-z][a-z0-9_]*$`).MatchString(name) {
		panic(fmt.Sprintf("driver: cannot register %q: a name is a lower-case letter, then letters, digits or underscores", name))
	}
	registry.Lock()
	defer registry.Unlock()
	old, taken := find(registry.drivers, name)
	if _, mounted := old.(Mounted); taken && !mounted {
		panic(fmt.Sprintf("driver: cannot register %q twice", name))
	}
	others := slices.DeleteFunc(slices.Clone(registry.drivers), func(other Driver) bool { return other.Name() == name })
	registry.drivers = append(others, d)
}

// Lookup finds a registered driver by its name, in any case.
func Lookup(name string) (Driver, bool) { return find(registered(), name) }

// All returns the drivers in the order of their registration.
func All() []Driver { return slices.Clone(registered()) }

// Detect returns the Detector that claims a file, which need not exist yet. Drivers
// registered later are asked first.
func Detect(name string) (Driver, bool) {
	for _, d := range slices.Backward(registered()) {
		if detector, ok := d.(Detector); ok && detector.Detect(name) {
			return d, true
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
