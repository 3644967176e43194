//go:build !linux

package profile

import "time"

func launcherID() string { return "" }

func processStart() time.Time { return loaded }
