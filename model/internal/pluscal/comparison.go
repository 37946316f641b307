package pluscal

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// Status is how a file's stored translation stands to its algorithm.
type Status string

// The statuses.
const (
	Current Status = "current" // it has the definitions that the algorithm gives
	Missing Status = "missing" // the file has none
	Stale   Status = "stale"   // it differs, and its checksum shows that nobody edited it
	Edited  Status = "edited"  // it differs, and its checksum shows that somebody edited it
	Differs Status = "differs" // it differs, and has no checksum to show which side changed
)

// Comparison is a fresh translation, held against the stored one.
type Comparison struct {
	Status Status
	// Difference names the first thing that differs, unless the status is Current or Missing.
	Difference string
	// HandEdited is set if the checksum shows any edit, even one to a comment, or if there is no
	// checksum and the stored translation has anything, even a comment, that the fresh one lacks.
	HandEdited bool
	// Warnings say where the translation may not do what its author expects.
	Warnings []string

	module  source.Span
	header  source.Span
	fresh   *source.File
	guarded *source.File // fresh, as it is checked
	stored  *stored      // nil if the file has no markers
	comment source.Span  // that holds the algorithm
}

func (c *Comparison) hasStored() bool {
	return c.stored != nil && strings.TrimSpace(c.stored.body.Text()) != ""
}

// compare translates the algorithm and sets the status.
func (c *Comparison) compare(o options) {
	err := c.compareWith(o)
	if err == nil {
		return
	}
	// A translation that was made with -label on the command line stays good while the algorithm still gives it.
	o.addLabels = true
	if !c.hasStored() || c.compareWith(o) != nil || c.Status != Current {
		panic(err)
	}
}

func (c *Comparison) compareWith(o options) (err error) {
	defer syntax.Catch(&err)
	c.fresh, c.guarded, c.Warnings = generate(c.header, o)
	fresh, err := meaningOf(c.fresh)
	if err != nil {
		return err
	}
	if !c.hasStored() {
		c.Status = Missing
		return nil
	}
	c.Difference = "it cannot be parsed"
	if stored, err := meaningOf(excerpt(c.stored.body)); err == nil {
		c.Difference = firstDifference(stored, fresh)
	}
	history := c.stored.history()
	c.HandEdited = history == edited || history == unknown && (c.Difference != "" || c.stored.hasOwnAside(c.fresh))
	switch {
	case c.Difference == "":
		c.Status = Current
	case history == unedited:
		c.Status = Stale
	case history == edited:
		c.Status = Edited
	default:
		c.Status = Differs
	}
	return nil
}

// Explain says how the stored translation stands, in a clause that starts with the file's name.
func (c *Comparison) Explain() string {
	path := c.header.File.Path
	switch c.Status {
	case Missing:
		return path + ": the algorithm has no stored translation"
	case Stale:
		return fmt.Sprintf("%s: the stored translation is out of date (%s)", path, c.Difference)
	case Edited:
		return fmt.Sprintf("%s: the stored translation was edited by hand, and is not the algorithm's (%s)", path, c.Difference)
	case Differs:
		return fmt.Sprintf("%s: the stored translation is not the algorithm's (%s), and has no checksum to show which one changed", path, c.Difference)
	}
	return path + ": the stored translation is up to date"
}

// decidedByOptions matches a difference that an option on the Java translator's command line may explain.
var decidedByOptions = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(Spec|Next) |Termination$`) })

// note says which of the two Load has picked, unless they agree.
func (c *Comparison) note() string {
	switch c.Status {
	case Missing, Stale:
		note := c.Explain() + `. The algorithm itself is checked; "lockstep translate" stores its translation`
		if decidedByOptions().MatchString(c.Difference) {
			note += `. An option such as -wf or -noDoneDisjunct counts only if the file has it, as "PlusCal options (wf)"`
		}
		return note
	case Edited, Differs:
		return c.Explain() + `. The stored translation is checked, NOT the algorithm; "lockstep translate --force" replaces it`
	}
	return ""
}
