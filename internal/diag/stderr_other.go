//go:build !linux

package diag

import "time"

// AwaitStderr gives the launcher so long to take what this process wrote to its standard error.
func AwaitStderr(limit time.Duration) { time.Sleep(limit) }
