package launch

import "syscall"

// ownProcessGroup lets one signal reach a rank and its children, and ends the rank if the launcher is killed.
func ownProcessGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
