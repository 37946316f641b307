//go:build unix

package server

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/lockstep/lockstep/internal/child"
)

const (
	sigPause  = syscall.SIGSTOP
	sigResume = syscall.SIGCONT
)

func attributes(user *User) *syscall.SysProcAttr {
	// In a group of its own, the server does not see the terminal's Ctrl-C before we do.
	attr := &syscall.SysProcAttr{Setpgid: true}
	if user != nil {
		attr.Credential = &syscall.Credential{Uid: user.UID, Gid: user.GID}
	}
	child.DieWithParent(attr)
	return attr
}

// signalTree signals a process, its group, and descendants that left the group, as PostgreSQL's do.
func signalTree(process *os.Process, sig os.Signal) error {
	others := descendants(process.Pid)
	err := syscall.Kill(-process.Pid, sig.(syscall.Signal))
	for _, pid := range others {
		_ = syscall.Kill(pid, sig.(syscall.Signal)) // it may have exited since
	}
	return err
}

// descendants finds none where there is no /proc.
func descendants(pid int) []int {
	var found []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				found = append(append(found, child), descendants(child)...)
			}
		}
	}
	return found
}
