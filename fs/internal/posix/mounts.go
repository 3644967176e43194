package posix

import (
	"fmt"
	"os"
	"strings"
)

// MountOptions are a file system's options. One without a value maps to the empty string.
type MountOptions map[string]string

// Has reports whether an option is present.
func (o MountOptions) Has(name string) bool {
	_, ok := o[name]
	return ok
}

// Device names the file's file system as the kernel's tables do.
func (s Stat) Device() string { return fmt.Sprintf("%d:%d", s.Major, s.Minor) }

// MountOptions returns the options of the file system that holds the file.
func (f *File) MountOptions() (MountOptions, error) {
	table, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, err
	}
	return findMount(string(table), f.stat.Device())
}

// findMount reads lines of the form "id parent device root point flags [tags] - type source options".
func findMount(table, device string) (MountOptions, error) {
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 9 || fields[2] != device {
			continue
		}
		options := MountOptions{}
		for option := range strings.SplitSeq(fields[len(fields)-1], ",") {
			name, value, _ := strings.Cut(option, "=")
			options[name] = value
		}
		return options, nil
	}
	return nil, fmt.Errorf("device %s is not in the mount table", device)
}
