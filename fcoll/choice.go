package fcoll

import "github.com/gompio/gompio/internal/access"

// farthestWindow keeps window arithmetic clear of overflow.
const farthestWindow = 1 << 61

// Obstacle returns why the two-phase path cannot serve an access, or "".
func Obstacle(all *access.Summary) string {
	switch {
	case all.Unordered:
		return "a view repeats or reorders bytes"
	case all.Hi > farthestWindow:
		return "the access lies past byte 2^61"
	}
	return ""
}
