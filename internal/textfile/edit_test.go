package textfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/internal/textfile"
)

func TestEditKeepsTheEncoding(t *testing.T) {
	for data, want := range map[string]string{
		"caf\xe9\r\n":     "<caf\xe9\r\n",
		"\xef\xbb\xbfa\t": "\xef\xbb\xbf<a\t",
		"\xff\xfea\x00":   "\xff\xfe<\x00a\x00",
		"\xfe\xff\x00a":   "\xfe\xff\x00<\x00a",
	} {
		got, err := textfile.Edit([]byte(data), func(text string) (string, error) { return "<" + text, nil })
		if err != nil || string(got) != want {
			t.Errorf("%q: got %q, %v", data, got, err)
		}
	}
}

func TestReplaceKeepsLinksAndPermissions(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := os.WriteFile(file, []byte("old"), 0o640); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(file, link); err != nil {
		t.Skip(err)
	}
	before, _ := os.Stat(file)
	if err := textfile.Replace(link, []byte("new")); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(file)
	after, _ := os.Stat(file)
	entries, _ := os.ReadDir(dir)
	if string(data) != "new" || after.Mode() != before.Mode() || len(entries) != 2 {
		t.Errorf("got %q with mode %v, among %v", data, after.Mode(), entries)
	}
}
