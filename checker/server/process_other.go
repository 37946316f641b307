//go:build !unix

package server

import (
	"errors"
	"os"
	"syscall"
)

var sigPause, sigResume os.Signal

func attributes(*User) *syscall.SysProcAttr { return nil }

func signalTree(process *os.Process, sig os.Signal) error {
	if sig == nil {
		return errors.ErrUnsupported
	}
	return process.Signal(sig)
}
