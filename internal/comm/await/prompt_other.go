//go:build !linux

package await

// WakePromptly has nothing to ask of this system.
func WakePromptly() (undo func()) { return func() {} }
