package pluscal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/internal/source"
)

// excerpt returns a part of a written file as a generated one.
func excerpt(at source.Span) *source.File {
	return &source.File{Path: at.File.Path, Text: at.Text(), Origins: []source.Origin{{From: at, Copied: true}}}
}

// filler returns text that stands for a place.
func filler(text string, at source.Span) *source.File {
	return &source.File{Path: at.File.Path, Text: text, Origins: []source.Origin{{From: at}}}
}

// concatenate joins generated files, and keeps their origins.
func concatenate(parts ...*source.File) *source.File {
	var text strings.Builder
	var origins []source.Origin
	for _, part := range parts {
		for _, origin := range part.Origins {
			origin.Start += int32(text.Len())
			origins = append(origins, origin)
		}
		text.WriteString(part.Text)
	}
	return &source.File{Path: parts[0].Path, Text: text.String(), Origins: origins}
}

// asModule makes a module of a translation, so that it can be parsed alone.
func asModule(translation *source.File) *source.File {
	at := translation.Origins[0].From
	return concatenate(filler("---- MODULE Translation ----\n", at), translation, filler("\n====", at))
}

// edit replaces a part of a written file.
type edit struct {
	replaced source.Span
	with     *source.File
}

// splice returns a written file with edits.
func splice(file *source.File, edits []edit) *source.File {
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.replaced.Start, b.replaced.Start) })
	var parts []*source.File
	kept := 0
	for _, e := range edits {
		if int(e.replaced.Start) < kept {
			fail(e.replaced, "this module stands inside another's translation")
		}
		parts = append(parts, excerpt(span(file, kept, int(e.replaced.Start))), e.with)
		kept = int(e.replaced.End)
	}
	return concatenate(append(parts, excerpt(span(file, kept, len(file.Text))))...)
}
