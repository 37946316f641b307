//go:build unix

package child

import (
	"os"
	"os/exec"
	"syscall"
)

// ownGroup starts a child in a process group of its own, so that [KillGroup] reaches what it starts.
func ownGroup(attr *syscall.SysProcAttr) { attr.Setpgid = true }

// KillGroup ends a child, and whatever is left of its group.
func KillGroup(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

// inherit hands a file to a child, and returns its descriptor there.
func inherit(cmd *exec.Cmd, file *os.File) uintptr {
	cmd.ExtraFiles = []*os.File{file}
	return 3
}
