//go:build !linux

package child

import "syscall"

// DieWithParent does nothing, since only Linux can.
func DieWithParent(*syscall.SysProcAttr) {}
