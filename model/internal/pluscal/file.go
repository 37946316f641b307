package pluscal

import (
	"fmt"
	"slices"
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
	sections, strays := findSections(file)
	notes = strayNotes(strays)
	var edits []edit
	for _, s := range sections {
		if !s.hasAlgorithm() {
			if s.marked() {
				notes = append(notes, fmt.Sprintf("%s: the module has no --algorithm, so this translation is checked as it stands", s.begins[0]))
			}
			continue
		}
		c, ignored := s.locate()
		if ignored != nil {
			notes = append(notes, ignored.Span.String()+": "+ignored.Message)
			continue
		}
		o, placeNotes := s.reading()
		// A module may have a Terminating of its own if its translation is older than that name.
		o.inlineTerminating = c.hasStored() && !strings.Contains(c.stored.body.Text(), "Terminating")
		c.compare(o)
		if c.Status != Current {
			notes = append(notes, c.note())
		}
		notes = slices.Concat(notes, placeNotes, c.Warnings)
		if c.Status != Edited && c.Status != Differs {
			edits = append(edits, c.inMemory())
		}
	}
	return splice(file, edits), notes, nil
}

func strayNotes(strays []mention) (notes []string) {
	for _, m := range strays {
		notes = append(notes, fmt.Sprintf("%s: %s", m.header, outsideModule))
	}
	return notes
}

const outsideModule = "this algorithm is not translated, since it is not in a (* comment *) of the module"

// Update returns a file's text with fresh translations in it, and how each stands to the one that it replaces.
func Update(file *source.File) (updated string, comparisons []*Comparison, err error) {
	defer syntax.Catch(&err)
	comparisons = compareAll(file)
	var edits []edit
	for _, c := range comparisons {
		edits = append(edits, c.onDisk())
	}
	updated = splice(file, edits).Text
	if updated != file.Text {
		verify(&source.File{Path: file.Path, Text: updated}, comparisons)
	}
	return updated, comparisons, nil
}

// compareAll translates each algorithm of a file. There must be one, and each must have a place for its translation.
func compareAll(file *source.File) (comparisons []*Comparison) {
	sections, strays := findSections(file)
	for _, s := range sections {
		if !s.hasAlgorithm() {
			continue
		}
		c, ignored := s.locate()
		if ignored != nil {
			panic(ignored)
		}
		o, placeNotes := s.reading()
		c.compare(o)
		c.Warnings = append(placeNotes, c.Warnings...)
		comparisons = append(comparisons, c)
	}
	if len(comparisons) > 0 {
		comparisons[0].Warnings = append(strayNotes(strays), comparisons[0].Warnings...)
		return comparisons
	}
	if len(strays) > 0 {
		fail(strays[0].header, outsideModule)
	}
	for _, s := range sections {
		for _, m := range findAlgorithms(s.Comments, true) {
			parse(m.header) // says what is wrong with it
		}
	}
	panic(source.Errorf(source.Span{}, "%s: no PlusCal algorithm here: expected --algorithm Name in a (* comment *)", file.Path))
}

// verify reads an updated file again. Each algorithm must still be there, with its translation, in a module that is no worse.
func verify(updated *source.File, before []*Comparison) {
	const refusal = "the file is left as it is, since a translation in this place would "
	after, err := tryCompareAll(updated)
	if err != nil || len(after) != len(before) {
		fail(before[0].place(), refusal+"damage it")
	}
	for i, c := range after {
		if c.Status != Current {
			fail(before[i].place(), refusal+"not be read back")
		}
		if !moduleParses(c.module) && moduleParses(before[i].module) {
			fail(before[i].place(), refusal+"break the module's syntax")
		}
	}
}

func tryCompareAll(file *source.File) (comparisons []*Comparison, err error) {
	defer syntax.Catch(&err)
	return compareAll(file), nil
}

func moduleParses(module source.Span) bool {
	_, err := syntax.ParseAt(module.File, int(module.Start))
	return err == nil
}

// locate finds the place for a section's translation. If it has none, and the module has a spec of its own, it says why.
func (s *section) locate() (c *Comparison, ignored *source.Error) {
	first := s.algorithms[0]
	stored, fault := s.enclosed(first.header)
	if stored == nil {
		own := s.ownSpec()
		switch {
		case own != "" && fault != nil:
			return nil, source.Errorf(fault.Span, "%s. So the algorithm is not translated, and %s", fault.Message, own)
		case own != "":
			return nil, source.Errorf(first.header, `this algorithm is not translated, since %s, and no line \* %s says where to put the result`, own, beginMarker)
		case fault != nil:
			panic(fault)
		}
	}
	if len(s.algorithms) > 1 {
		fail(s.algorithms[1].header, "this is a second algorithm for one module, after that at line %d: take the -- off the one that does not count", lineOf(first.header))
	}
	return &Comparison{module: s.Span, header: first.header, stored: stored, comment: first.within}, nil
}

// reading returns a section's options, with notes on what a reader of the module alone would not expect.
func (s *section) reading() (options, []string) {
	o, notes := s.options()
	if header := s.algorithms[0].header; !holds(s.Span, header) {
		notes = append(notes, header.String()+": this is the algorithm that is translated, from outside the module")
	}
	return o, notes
}

// place is where the translation goes.
func (c *Comparison) place() source.Span {
	if c.stored != nil {
		return c.stored.begin
	}
	return span(c.comment.File, int(c.comment.End), int(c.comment.End))
}

func (c *Comparison) inMemory() edit {
	with := concatenate(filler("\n", c.header), c.guarded)
	if c.stored != nil {
		return edit{c.stored.body, with}
	}
	return edit{c.place(), with}
}

// onDisk has markers and a checksum, and its lines end as the algorithm's do.
func (c *Comparison) onDisk() edit {
	var replaced source.Span
	var text string
	translation := trimLines(c.fresh.Text)
	if c.stored != nil {
		replaced, text = c.stored.replacement(translation)
	} else {
		replaced, text = insertion(c.comment, translation)
	}
	newLine := lineBreak(c.header.File.Text, int(c.header.Start))
	return edit{replaced, filler(strings.ReplaceAll(text, "\n", newLine), c.header)}
}
