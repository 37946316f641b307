package search

import (
	"github.com/lockstep/lockstep/model/internal/value"
)

// Measure is a way in which a value can grow.
type Measure string

// The measures.
const (
	Number     Measure = "number"     // an integer's distance from zero
	Items      Measure = "items"      // of a set, a sequence or a function
	Characters Measure = "characters" // of a string
)

// Growth describes a part of a variable that went on setting records to the end of a search.
type Growth struct {
	Part    string // such as clock[a]
	InSet   bool   // what grows is somewhere in a member of the set Part
	Measure Measure
	// Earlier is the record about halfway through its rise, and Latest the last one.
	Earlier, Latest Record
}

// Record is a size, and a depth by which the search had met it.
type Record struct {
	Size  int64
	Depth int
}

// fewestRecords keeps a flag or a small enumeration from being called growing.
const fewestRecords = 5

// gauge follows the largest sizes in one variable's values, band by band.
type gauge struct {
	heap *value.Heap
	band int
	// visited holds the parts that have been measured. They cannot set another record.
	visited idSet
	path    []value.ID // the keys that lead to the part in hand, with None for a set's member

	number, items, characters records
}

// records has an entry for each band in which a measure rose.
type records struct {
	largest uint64
	rises   []rise
	path    []value.ID // to the latest
}

type rise struct {
	band int
	size int64
}

func (g *gauge) measure(id value.ID) {
	switch {
	case id.IsListed() || id.IsFunction():
		if g.visited.add(id) {
			g.measureParts(id)
		}
	case id.IsString():
		if g.visited.add(id) {
			g.note(&g.characters, int64(len([]rune(g.heap.AsString(id)))))
		}
	case g.heap.Kind(id) == value.KindInt:
		g.note(&g.number, g.heap.AsInt(id))
	}
}

func (g *gauge) measureParts(id value.ID) {
	domain := g.heap.StoredDomain(id)
	g.note(&g.items, int64(g.heap.Length(id)))
	last := len(g.path)
	g.path = append(g.path, value.None)
	g.heap.EachNewItem(id, g.visited.add, func(i int, part value.ID) {
		switch {
		case id.IsListed():
		case domain == value.None:
			g.path[last] = value.Index(i + 1)
		default:
			g.path[last] = g.heap.ItemAt(domain, i)
		}
		g.measure(part)
	})
	g.path = g.path[:last]
}

func (g *gauge) note(r *records, size int64) {
	magnitude := uint64(max(size, -size))
	if len(r.rises) > 0 && magnitude <= r.largest {
		return
	}
	r.largest = magnitude
	r.path = append(r.path[:0], g.path...)
	if len(r.rises) == 0 || r.rises[len(r.rises)-1].band != g.band {
		r.rises = append(r.rises, rise{band: g.band})
	}
	r.rises[len(r.rises)-1].size = size
}

// goOn reports whether the records came often, and the next is not long overdue.
func (r *records) goOn(lastBand int) bool {
	if len(r.rises) < fewestRecords {
		return false
	}
	first, last := r.rises[0].band, r.rises[len(r.rises)-1].band
	usualGap := (last-first-1)/(len(r.rises)-1) + 1
	return lastBand-last <= 2*usualGap
}

// growth returns nil if the variable has stopped growing. It prefers a number, since a
// collection of ever larger numbers often grows only because they do.
func (g *gauge) growth(variable string, bands []band) *Growth {
	lastBand := len(bands) - 1
	switch {
	case g.number.goOn(lastBand):
		return g.describe(variable, Number, &g.number, bands)
	case g.items.goOn(lastBand):
		return g.describe(variable, Items, &g.items, bands)
	case g.characters.goOn(lastBand):
		return g.describe(variable, Characters, &g.characters, bands)
	}
	return nil
}

func (g *gauge) describe(variable string, measure Measure, r *records, bands []band) *Growth {
	record := func(i int) Record { return Record{Size: r.rises[i].size, Depth: bands[r.rises[i].band].depth} }
	growth := &Growth{Part: variable, Measure: measure, Earlier: record((len(r.rises) - 1) / 2), Latest: record(len(r.rises) - 1)}
	for _, key := range r.path {
		if key == value.None {
			growth.InSet = true
			break
		}
		growth.Part += g.heap.Export(key, nil).Selector()
	}
	return growth
}
