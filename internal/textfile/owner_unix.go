//go:build unix

package textfile

import (
	"io/fs"
	"os"
	"syscall"
)

// copyOwner gives a file another's group and owner, as far as the system lets this user.
func copyOwner(to *os.File, from fs.FileInfo) {
	const unchanged = -1
	if stat, ok := from.Sys().(*syscall.Stat_t); ok {
		_ = to.Chown(unchanged, int(stat.Gid))
		_ = to.Chown(int(stat.Uid), unchanged)
	}
}
