//go:build unix

package textfile_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/internal/textfile"
)

func TestReplaceKeepsTheOwner(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, []byte("old"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Chown(file, 1234, 5678); err != nil {
		t.Skip(err)
	}
	if err := textfile.Replace(file, []byte("new")); err != nil {
		t.Fatal(err)
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(file, &stat); err != nil || stat.Uid != 1234 || stat.Gid != 5678 {
		t.Errorf("owner %d, group %d, %v", stat.Uid, stat.Gid, err)
	}
}
