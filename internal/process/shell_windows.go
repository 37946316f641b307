package process

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

func shell(command string) *exec.Cmd {
	cmd := exec.Command("cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /S /C "` + command + `"`}
	return cmd
}

func killTree(p *os.Process) {
	// While the handle is held, the process id cannot pass to another program.
	_ = p.WithHandle(func(uintptr) { _ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run() })
}
