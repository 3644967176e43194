//go:build !linux

package launch

import "syscall"

// ownProcessGroup lets one signal reach a rank and its children.
func ownProcessGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
