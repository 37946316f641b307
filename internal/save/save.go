// Package save writes failures to disk.
package save

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
)

// The files that a failure may have.
const (
	Trace        = "trace.itf.json"
	Schedule     = "schedule.json"
	History      = "history.jsonl"
	Log          = "log.txt"
	ServerLog    = "server.log"
	Interleaving = "interleaving.txt"
	summary      = "failure.txt"
)

// Failures says what is done with checks that did not pass.
type Failures struct {
	// Out is the folder for them. If it is empty they are not saved.
	Out  string
	Seed uint64
	// Repeat, if not nil, returns a command that runs one check again.
	Repeat func(verdict.Check) string
}

// Keep gives a check that did not pass its command and, if it failed, its folder.
func (f Failures) Keep(c *verdict.Check, backend string) {
	if c.Result != verdict.Pass && f.Repeat != nil {
		c.Repeat = f.Repeat(*c)
	}
	if c.Result != verdict.Fail || f.Out == "" {
		return
	}
	heading := fmt.Sprint("seed ", f.Seed)
	if backend != "" {
		heading += ", back end " + backend
	}
	files := map[string][]byte{summary: []byte(heading + "\n\n" + c.Failure())}
	maps.Copy(files, c.Files)
	for _, name := range []string{Trace, Schedule, History, Log, ServerLog, Interleaving, summary} {
		path := filepath.Join(Folder(f.Out, *c), name)
		if len(files[name]) == 0 {
			_ = os.Remove(path) // one from an earlier failure would mislead
			continue
		}
		if err := File(path, files[name]); err != nil {
			c.Notes = append(c.Notes, "the failure could not be saved: "+err.Error())
			return
		}
		c.Saved = append(c.Saved, Nearby(path))
	}
}

// Folder returns where a check's files are saved.
func Folder(out string, c verdict.Check) string {
	return filepath.Join(out, c.System, string(c.Stage), strings.ReplaceAll(c.Name, "/", "-"))
}

// CheckPath keeps a long search from finding that its result has nowhere to go, and a slip from costing a spec.
func CheckPath(flag, path string) error {
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".tla" || extension == ".cfg" {
		return fmt.Errorf("%s names the file to write, so it cannot be %s", flag, path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return nil
}

// File writes a file, and the folders above it.
func File(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return os.WriteFile(name, data, 0o644)
}

// Nearby shortens the path of a file below the working directory.
func Nearby(name string) string {
	here, _ := os.Getwd() // without one, the path stays as it is
	relative, err := filepath.Rel(here, name)
	if err != nil || !filepath.IsLocal(relative) {
		return name
	}
	return relative
}
