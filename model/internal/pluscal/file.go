package pluscal

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// Load returns the text to check for a file of modules, with notes wherever that is not both the algorithm and its stored
// translation. Positions in the result are those of the file, and those in a fresh translation lie in its algorithm.
func Load(file *source.File) (loaded *source.File, notes []string, err error) {
	if !mayHoldPlusCal(file.Text) {
		return file, nil, nil
	}
	defer syntax.Catch(&err)
	sections := findSections(file)
	if at := findMarker(file.Text, 0, beginMarker); at >= 0 && len(sections) == 0 {
		return file, []string{fmt.Sprintf("%s: the file has no --algorithm, so this translation is checked as it stands", span(file, at, at))}, nil
	}
	var edits []edit
	for _, s := range sections {
		if !s.likely && findStored(s.Span) == nil {
			continue
		}
		c, ignored := locate(s)
		if ignored != nil {
			notes = append(notes, s.header.String()+": "+ignored.Message)
			continue
		}
		o := readOptions(s.Span)
		// A module may have a Terminating of its own if its translation is older than that name.
		o.inlineTerminating = c.hasStored() && !strings.Contains(c.stored.body.Text(), "Terminating")
		c.compare(o)
		if c.Status != Current {
			notes = append(notes, c.note())
		}
		notes = append(notes, c.Warnings...)
		if c.Status != Edited && c.Status != Differs {
			edits = append(edits, c.inMemory())
		}
	}
	return splice(file, edits), notes, nil
}

// Update returns a file's text with fresh translations in it, and how each stands to the one that it replaces.
func Update(file *source.File) (updated string, comparisons []*Comparison, err error) {
	defer syntax.Catch(&err)
	var edits []edit
	for _, s := range findSections(file) {
		if !s.likely {
			parse(s.header) // says what is wrong with it
		}
		c, ignored := locate(s)
		if ignored != nil {
			return "", nil, ignored
		}
		c.compare(readOptions(s.Span))
		comparisons = append(comparisons, c)
		edits = append(edits, c.onDisk())
	}
	if len(edits) == 0 {
		return "", nil, fmt.Errorf("%s: no PlusCal algorithm here: expected --algorithm Name in a (* comment *)", file.Path)
	}
	return splice(file, edits).Text, comparisons, nil
}

// locate finds the place for a section's translation, or says why it has none.
func locate(s section) (*Comparison, *source.Error) {
	c := &Comparison{header: s.header, stored: findStored(s.Span)}
	if c.stored != nil {
		return c, nil
	}
	comment, whyNot := placeFor(s.header)
	if whyNot != "" {
		return nil, source.Errorf(s.header, `this algorithm is not translated, since %s, and no line \* %s says where to put the result`, whyNot, beginMarker)
	}
	c.comment = comment
	return c, nil
}

func (c *Comparison) inMemory() edit {
	with := concatenate(filler("\n", c.header), c.guarded)
	if c.stored != nil {
		return edit{c.stored.body, with}
	}
	return edit{span(c.comment.File, int(c.comment.End), int(c.comment.End)), with}
}

// onDisk has markers and a checksum, and its lines end as the algorithm's do.
func (c *Comparison) onDisk() edit {
	var replaced source.Span
	var text string
	if c.stored != nil {
		replaced, text = c.stored.replacement(c.fresh.Text)
	} else {
		replaced, text = insertion(c.comment, c.fresh.Text)
	}
	newLine := lineBreak(c.header.File.Text, int(c.header.Start))
	return edit{replaced, filler(strings.ReplaceAll(text, "\n", newLine), c.header)}
}
