package explore

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/interleaving"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/textfile"
)

const (
	savedFormat  = "lockstep-interleaving"
	savedVersion = 1
)

// Saved is the file that repeats a failure.
type Saved struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Package string `json:"package"`
	Test    string `json:"test"`
	// The options without which the schedule would be one of another run.
	Run  string `json:"run,omitempty"`
	Skip string `json:"skip,omitempty"`
	Tags string `json:"tags,omitempty"`
	Race bool   `json:"race,omitempty"`
	sched.Schedule
}

func (s *Saved) isIn(b *binary) bool { return b.pkg == s.Package && slices.Contains(b.tests, s.Test) }

// ReadSaved reads such a file.
func ReadSaved(name string) (*Saved, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	saved := &Saved{}
	err = textfile.DecodeJSON(data, saved)
	switch {
	case saved.Format == savedFormat && saved.Version != savedVersion: // first, since a later version may have other fields
		return nil, fmt.Errorf("%s has version %d, and this release reads version %d", name, saved.Version, savedVersion)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case saved.Format != savedFormat || saved.Package == "" || saved.Test == "":
		return nil, fmt.Errorf("%s is not a schedule that explore saved", name)
	}
	return saved, nil
}

// save writes a failure's files, and gives the test the command that replays them.
func (e *exploration) save(failed *run, test *Test) {
	saved := Saved{
		Format: savedFormat, Version: savedVersion, Package: test.Package, Test: e.name,
		Run: e.pattern, Skip: e.Skip, Tags: e.Tags, Race: e.Race, Schedule: failed.Schedule,
	}
	schedule, _ := json.MarshalIndent(saved, "", "  ") // it is plain data
	check := test.Check()
	check.Files = map[string][]byte{
		save.Schedule:     append(schedule, '\n'),
		save.Interleaving: []byte(interleaving.Whole(&failed.Outcome) + "\n"),
		save.Log:          []byte(failed.output),
	}
	repeat := func(c verdict.Check) string {
		return e.Repeat(test.Package, e.pattern, filepath.Join(save.Folder(e.Out, c), save.Schedule))
	}
	save.Failures{Out: e.Out, Seed: e.Seed, Repeat: repeat}.Keep(&check, "")
	test.Saved = check.Saved
	test.Notes = check.Notes
	if len(check.Saved) > 0 {
		test.Repeat = check.Repeat
	}
}
