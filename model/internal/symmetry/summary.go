package symmetry

import (
	"hash/fnv"
	"math/bits"

	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/value"
)

// pointSet has a bit for each point. Points are numbered block by block.
type pointSet uint64

func only(point int) pointSet     { return 1 << (point & (MaxPoints - 1)) }
func (s pointSet) first() int     { return bits.TrailingZeros64(uint64(s)) & (MaxPoints - 1) }
func (s pointSet) rest() pointSet { return s & (s - 1) }
func (s pointSet) size() int      { return bits.OnesCount64(uint64(s)) }

// summary says what a value does with the points. Its hashes depend on content
// alone, never on IDs or on which point is which, so every renaming and every store has the same.
//
// A value is taken as a bag of entries: a set's members, or a function's keys with their results.
type summary struct {
	id     value.ID
	roles  uint32 // where the hash of each point's role starts in summaries.roles
	shape  uint64 // a hash of the value with its points left blank
	points pointSet
	// related has the points that share an entry with another, where no fixed key tells which entry it is.
	// Two other points with the same role can be swapped without changing the value.
	related pointSet
}

// pin is a point's role in one entry.
type pin struct {
	role  uint64
	point int
}

// summaries computes summaries, and remembers recent ones.
type summaries struct {
	heap    *value.Heap
	ofPoint []summary // by the ID of a model value
	recent  []summary // a direct-mapped table
	roles   []uint64
	misses  int

	parts []summary // a stack of keys and results
	pins  []pin
	sums  [MaxPoints]uint64
}

const (
	firstCacheSize = 1 << 8
	maxCacheSize   = 1 << 15
	maxRoles       = 1 << 18

	spread = 0x9E3779B97F4A7C15 // odd, so multiplying by it loses nothing
)

// combine is flat.Mix for when it matters which hash is which.
func combine(first, second uint64) uint64 { return flat.Mix(first*spread, second) }

func (s *summaries) init(h *value.Heap, blocks [][]value.ID) {
	s.heap = h
	s.recent = make([]summary, firstCacheSize)
	s.roles = []uint64{spread} // the role of a point in itself
	point := 0
	for _, block := range blocks {
		shape := s.hashText(block[0])
		for _, id := range block {
			for int(id) >= len(s.ofPoint) {
				s.ofPoint = append(s.ofPoint, summary{})
			}
			s.ofPoint[id] = summary{id: id, shape: shape, points: only(point)}
			point++
		}
	}
}

// tidy grows or empties the table if that is due. No summary may be in use.
func (s *summaries) tidy() {
	switch {
	case s.misses > len(s.recent) && len(s.recent) < maxCacheSize:
		s.recent = make([]summary, min(4*len(s.recent), maxCacheSize))
	case len(s.roles) > maxRoles:
		clear(s.recent)
	default:
		return
	}
	s.misses = 0
	s.roles = s.roles[:1]
}

// of returns a value's summary, which is valid until the next call.
func (s *summaries) of(id value.ID) *summary {
	if int(id) < len(s.ofPoint) && s.ofPoint[id].id == id {
		return &s.ofPoint[id]
	}
	slot := &s.recent[int(uint64(id)*spread>>40)&(len(s.recent)-1)]
	if slot.id != id {
		s.misses++
		*slot = s.summarise(id)
	}
	return slot
}

func (s *summaries) summarise(id value.ID) summary {
	switch {
	case id.IsSmallInt():
		return summary{id: id, shape: combine(uint64(id), 0)}
	case !id.IsListed() && !id.IsFunction():
		return summary{id: id, shape: s.hashText(id)}
	}
	whole := summary{id: id}
	start := s.pushEntries(id)
	for i := start; i < len(s.parts); i += 2 {
		key, result := &s.parts[i], &s.parts[i+1]
		shape := entryShape(key, result)
		whole.shape += shape
		whole.points |= key.points | result.points
		whole.related |= result.related | relatedBy(id, key, result)
		s.pins = s.appendPins(s.pins[:0], shape, key, result)
		for _, p := range s.pins {
			s.sums[p.point] += p.role
		}
	}
	s.parts = s.parts[:start]
	whole.shape = combine(whole.shape, uint64(s.heap.Kind(id)))
	whole.roles = uint32(len(s.roles))
	for left := whole.points; left != 0; left = left.rest() {
		s.roles = append(s.roles, s.sums[left.first()])
		s.sums[left.first()] = 0
	}
	return whole
}

// pushEntries adds the key and the result of each entry to parts, and returns where they start. A set's keys are blank.
func (s *summaries) pushEntries(id value.ID) (start int) {
	start = len(s.parts)
	domain, items := s.heap.Shape(id)
	var keys []value.ID
	if domain != value.None {
		keys = s.heap.Items(domain)
	}
	for i, item := range items {
		var key summary
		if domain != value.None {
			key = *s.of(keys[i])
		} else if id.IsFunction() {
			key = *s.of(value.Index(i + 1))
		}
		result := s.of(item)
		s.parts = append(s.parts, key, *result)
	}
	return start
}

func entryShape(key, result *summary) uint64 {
	return combine(key.shape+uint64((key.points|result.points).size()), result.shape)
}

// relatedBy returns the points that an entry of a value itself relates.
func relatedBy(id value.ID, key, result *summary) pointSet {
	points := key.points | result.points
	if points.rest() == 0 || id.IsFunction() && key.points == 0 {
		return 0
	}
	return points
}

// appendPins appends the role of each point in an entry, mixed with a label.
func (s *summaries) appendPins(pins []pin, label uint64, key, result *summary) []pin {
	inKey, inResult := key.roles, result.roles
	for left := key.points | result.points; left != 0; left = left.rest() {
		point := left.first()
		var role uint64
		if key.points&only(point) != 0 {
			role = s.roles[inKey] * spread
			inKey++
		}
		if result.points&only(point) != 0 {
			role += s.roles[inResult]
			inResult++
		}
		pins = append(pins, pin{flat.Mix(label, role), point})
	}
	return pins
}

// hashText hashes a value that has no entries. What cannot be listed is never renamed, and only a view can hold it.
func (s *summaries) hashText(id value.ID) uint64 {
	hash := fnv.New64a()
	if s.heap.IsPlain(id) {
		hash.Write([]byte(s.heap.Export(id, nil).String()))
	}
	return combine(hash.Sum64(), uint64(s.heap.Kind(id)))
}
