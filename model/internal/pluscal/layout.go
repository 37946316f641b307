package pluscal

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/model/internal/source"
)

// maxTranslation is far above the translation of any real algorithm, in bytes.
const maxTranslation = 16 << 20

// page collects the text of a translation, and where in the algorithm each part came from.
type page struct {
	text    []byte
	origins []source.Origin
	origin  source.Span // of what is being written
	column  int         // from 0
	width   int         // at which lists wrap
}

// layout writes a piece of TLA+ at a page's current column. None of its lines starts further left,
// which keeps it inside any bulleted list that it is an item of.
type layout func(*page)

func (p *page) write(s string) {
	if len(p.origins) == 0 || p.origins[len(p.origins)-1].From != p.origin {
		p.origins = append(p.origins, source.Origin{Start: int32(len(p.text)), From: p.origin})
	}
	p.text = append(p.text, s...)
	p.column += utf8.RuneCountInString(s)
	if len(p.text) > maxTranslation {
		fail(p.origin, "the translation is larger than %d MiB", maxTranslation>>20)
	}
}

func (p *page) padTo(column int) {
	for ; p.column < column; p.column++ {
		p.text = append(p.text, ' ')
	}
}

func (p *page) newLine(column int) {
	p.text = append(bytes.TrimRight(p.text, " "), '\n')
	p.column = 0
	p.padTo(column)
}

// measure returns how many characters a layout writes.
func (p *page) measure(l layout) int {
	scratch := page{origin: p.origin, width: p.width}
	l(&scratch)
	return utf8.RuneCount(scratch.text)
}

func text(s string) layout { return func(p *page) { p.write(s) } }

func quoted(s string) layout { return text(`"` + s + `"`) }

// from makes errors in a layout point at a place in the algorithm.
func from(at source.Span, l layout) layout {
	return func(p *page) {
		outer := p.origin
		p.origin = at
		l(p)
		p.origin = outer
	}
}

// row writes each part where the one before it ends.
func row(parts ...layout) layout {
	return func(p *page) {
		for _, part := range parts {
			part(p)
		}
	}
}

func parenthesised(l layout) layout { return row(text("("), l, text(")")) }

// joined is a row with a separator between its items.
func joined(separator string, items []layout) layout {
	return func(p *page) {
		for i, item := range items {
			if i > 0 {
				p.write(separator)
			}
			item(p)
		}
	}
}

// stacked writes each item on a line of its own, all in one column.
func stacked(items ...layout) layout { return stackedWith("", items) }

// stackedWith is stacked with a separator at the end of each line but the last.
func stackedWith(separator string, items []layout) layout {
	return func(p *page) {
		left := p.column
		for i, item := range items {
			if i > 0 {
				p.write(separator)
				p.newLine(left)
			}
			item(p)
		}
	}
}

// indented moves an item of a stack to the right.
func indented(columns int, l layout) layout {
	return func(p *page) {
		p.padTo(p.column + columns)
		l(p)
	}
}

func prefixed(prefix string, items []layout) []layout {
	var list []layout
	for _, item := range items {
		list = append(list, row(text(prefix), item))
	}
	return list
}

func conjunction(items []layout) layout { return stacked(prefixed(`/\ `, items)...) }

func disjunction(items []layout) layout { return stacked(prefixed(`\/ `, items)...) }

// allOf is a conjunction that leaves out the bullet of a single item.
func allOf(items []layout) layout {
	if len(items) == 1 {
		return items[0]
	}
	return conjunction(items)
}

// filled writes words apart by spaces, and starts a new line, with a hanging indent, where one is full.
func filled(hang int, words []layout) layout {
	return func(p *page) {
		left := p.column + hang
		for i, word := range words {
			switch {
			case i == 0:
			case p.column+p.measure(word) >= p.width:
				p.newLine(left)
			default:
				p.write(" ")
			}
			word(p)
		}
	}
}

// commaList writes a, b, c and then an ending, over as many lines as it takes.
func commaList(names []string, ending string) layout {
	var words []layout
	last := len(names) - 1
	for _, name := range names[:last] {
		words = append(words, text(name+","))
	}
	return filled(0, append(words, text(names[last]+ending)))
}

// alternatives writes a \/ b \/ c, over as many lines as it takes.
func alternatives(names []string) layout {
	words := []layout{text(names[0])}
	for _, name := range names[1:] {
		words = append(words, text(`\/ `+name))
	}
	return filled(3, words)
}

// anyOf writes a \/ b \/ c if that fits on the line, and a bulleted list if not.
func anyOf(names []string) layout {
	return func(p *page) {
		oneLine := strings.Join(names, ` \/ `)
		if len(names) == 1 || p.column+len(oneLine) < p.width {
			p.write(oneLine)
			return
		}
		var items []layout
		for _, name := range names {
			items = append(items, text(name))
		}
		disjunction(items)(p)
	}
}

func definition(name string, body layout) layout { return row(text(name+" == "), body) }
