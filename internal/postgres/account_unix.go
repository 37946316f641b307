//go:build unix

package postgres

import (
	"syscall"

	"github.com/lockstep/lockstep/checker/server"
)

func runAs(owner *server.User) *syscall.SysProcAttr {
	if owner == nil {
		return nil
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner.UID, Gid: owner.GID}}
}
