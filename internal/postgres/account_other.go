//go:build !unix

package postgres

import (
	"syscall"

	"github.com/lockstep/lockstep/checker/server"
)

func runAs(*server.User) *syscall.SysProcAttr { return nil }
