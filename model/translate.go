package model

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/model/internal/pluscal"
	"github.com/lockstep/lockstep/model/internal/resolve"
	"github.com/lockstep/lockstep/model/internal/source"
)

// TranslationStatus is how the TLA+ that a file stores stands to the file's PlusCal algorithm.
type TranslationStatus string

// The statuses. With any but TranslationCurrent, a translation is due.
const (
	TranslationCurrent = TranslationStatus(pluscal.Current) // it has the definitions that the algorithm gives
	TranslationMissing = TranslationStatus(pluscal.Missing) // the file stores none
	TranslationStale   = TranslationStatus(pluscal.Stale)   // it differs, and its checksum shows no edit
	TranslationEdited  = TranslationStatus(pluscal.Edited)  // it differs, and its checksum shows an edit
	TranslationDiffers = TranslationStatus(pluscal.Differs) // it differs, and has no checksum
)

// ErrEditedByHand is why [Translation.Write] refuses to replace a translation.
var ErrEditedByHand = errors.New("the stored translation has a wrong checksum or none, so it may have been edited by hand")

// Translation is a file with its PlusCal algorithm translated, ready to be written.
// [Load] needs none, as it translates in memory.
type Translation struct {
	// Status and Summary describe the stored translation: in a file with several, the first that is due.
	Status  TranslationStatus
	Summary string
	// Notes say where the translation may not do what the algorithm's author expects.
	Notes []string

	path       string
	old, fresh []byte
	handEdited bool
}

// Translate reads a file and translates its algorithm. Its errors name the file, line and column.
func Translate(path string) (*Translation, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > resolve.MaxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, resolve.MaxFileSize>>20)
	}
	old, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var comparisons []*pluscal.Comparison
	fresh, err := textfile.Edit(old, func(text string) (updated string, err error) {
		updated, comparisons, err = pluscal.Update(&source.File{Path: path, Text: text})
		return updated, err
	})
	if err != nil {
		return nil, err
	}
	due := slices.IndexFunc(comparisons, func(c *pluscal.Comparison) bool { return c.Status != pluscal.Current })
	shown := comparisons[max(due, 0)]
	t := &Translation{Status: TranslationStatus(shown.Status), Summary: shown.Explain(), path: path, old: old, fresh: fresh}
	for _, c := range comparisons {
		t.Notes = append(t.Notes, c.Warnings...)
		t.handEdited = t.handEdited || c.HandEdited
	}
	return t, nil
}

// Write replaces the file in one step, and reports whether that changed it.
// Without force, it leaves a translation that may have been edited by hand, and returns ErrEditedByHand.
func (t *Translation) Write(force bool) (changed bool, err error) {
	if bytes.Equal(t.old, t.fresh) {
		return false, nil
	}
	if t.handEdited && !force {
		return false, fmt.Errorf("%s: %w", t.path, ErrEditedByHand)
	}
	err = textfile.Replace(t.path, t.fresh)
	return err == nil, err
}
