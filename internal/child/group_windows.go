package child

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// ownGroup does nothing, since [KillGroup] finds a child's own children without it.
func ownGroup(*syscall.SysProcAttr) {}

// KillGroup ends a child, and what it has started.
func KillGroup(p *os.Process) {
	// While the handle is held, the process ID cannot pass to another program.
	_ = p.WithHandle(func(uintptr) { _ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run() })
}

// inherit hands a file to a child, and returns its handle there.
func inherit(cmd *exec.Cmd, file *os.File) uintptr {
	cmd.SysProcAttr.AdditionalInheritedHandles = []syscall.Handle{syscall.Handle(file.Fd())}
	return file.Fd()
}
