package textfile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// marks lists the byte-order marks. UTF-8 is not converted, so that stray bytes of another encoding survive an edit.
var marks = []struct {
	mark     string
	encoding encoding.Encoding
}{
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
	{"\xef\xbb\xbf", encoding.Nop},
}

// Edit changes the text of a file's data, and keeps its encoding and byte-order mark.
func Edit(data []byte, change func(text string) (string, error)) ([]byte, error) {
	mark, coding := "", encoding.Nop
	for _, m := range marks {
		if bytes.HasPrefix(data, []byte(m.mark)) {
			mark, coding = m.mark, m.encoding
		}
	}
	text, err := coding.NewDecoder().String(string(data[len(mark):]))
	if err != nil {
		return nil, err
	}
	text, err = change(text)
	if err != nil {
		return nil, err
	}
	encoded, err := coding.NewEncoder().String(text)
	return []byte(mark + encoded), err
}

// Replace gives an existing file new contents in one step, so that a crash leaves the old or the new.
// It keeps the file's permissions and any symbolic link to it, and refuses a file that is read-only.
// It keeps the owner and group where the system allows. Other hard links keep the old contents.
func Replace(path string, data []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	old, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	info, err := old.Stat()
	if err := errors.Join(err, old.Close()); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	copyOwner(temporary, info)
	_, err = temporary.Write(data)
	if err := errors.Join(err, temporary.Chmod(info.Mode().Perm()), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}
