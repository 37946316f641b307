package track

import (
	"cmp"
	"errors"
	"slices"
)

// DefaultLimit is how many paths a set may hold.
const DefaultLimit = 1_000_000

// Most sets hold a path or two. Up to this many, looking at each is faster than keeping an index.
const unindexed = 8

// ErrTooMany says that a set has reached its limit. Nothing can be concluded from it.
var ErrTooMany = errors.New("too many model states")

// Rules say which paths a set takes. Each may be left out.
type Rules[N comparable, E any] struct {
	// Allows reports whether the spec allows a path's last step.
	Allows func(*Path[N, E]) (bool, error)
	// Judge notes in a path what its last step breaks. It sees only allowed paths that have broken nothing yet.
	Judge func(*Path[N, E]) error
	// Better reports whether a new path should replace one with the same future. By default the first stays.
	Better func(p, old *Path[N, E]) bool
	// Limit is how many paths may fit at once, if not DefaultLimit.
	Limit int
}

// Set collects paths, one for each future, in the order in which they are found.
type Set[N comparable, E any] struct {
	Rules Rules[N, E]
	Paths []*Path[N, E]

	byNode map[N][]*Path[N, E] // nil while the set is small
	spare  *Path[N, E]         // made for a step that was not added, and reused for the next
}

// Start adds the path that only stands in an initial state, if the spec allows it.
// The limit does not apply, since nothing has been seen yet that could narrow the set.
func (s *Set[N, E]) Start(initial N) error {
	p := &Path[N, E]{Node: initial}
	allowed, err := s.judge(p)
	if allowed {
		s.Keep(p)
	}
	return err
}

// Keep adds paths of another set with the same rules, as they are.
func (s *Set[N, E]) Keep(paths ...*Path[N, E]) {
	for _, p := range paths {
		if s.twin(p) == nil {
			s.add(p)
		}
	}
}

// Follow adds a path with one more step, unless the spec forbids that or the set has a path with its future.
func (s *Set[N, E]) Follow(from *Path[N, E], via E, to N) error {
	p := s.candidate(from, via, to)
	allowed, err := s.judge(p)
	if !allowed {
		return err
	}
	twin := s.twin(p)
	switch {
	case twin == nil && len(s.Paths) >= cmp.Or(s.Rules.Limit, DefaultLimit):
		return ErrTooMany
	case twin == nil:
		s.add(p)
		s.spare = nil
	case s.Rules.Better != nil && s.Rules.Better(p, twin):
		*twin = *p
	}
	return nil
}

// Lacks reports whether Follow would add a path. Whoever declines to follow such a step has cut the set
// short, so that none of it fits proves nothing. Lacks judges no state that the set does not have,
// since the properties may make no sense there.
func (s *Set[N, E]) Lacks(from *Path[N, E], via E, to N) (bool, error) {
	p := s.candidate(from, via, to)
	if !slices.ContainsFunc(s.mayEndIn(to), func(other *Path[N, E]) bool { return other.Node == to }) {
		return s.allows(p)
	}
	allowed, err := s.judge(p)
	return allowed && s.twin(p) == nil, err
}

// Close calls expand on each path, the nearest first, and on each that expand adds by Follow.
// depth counts the steps that Close has put on the path.
func (s *Set[N, E]) Close(expand func(from *Path[N, E], depth int) error) error {
	done := 0
	for depth := 0; done < len(s.Paths); depth++ {
		level := s.Paths[done:]
		done = len(s.Paths)
		for _, p := range level {
			if err := expand(p, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

// candidate is from.Then, without the garbage: in a large set, most steps lead to nothing new.
func (s *Set[N, E]) candidate(from *Path[N, E], via E, to N) *Path[N, E] {
	if s.spare == nil {
		s.spare = new(Path[N, E])
	}
	*s.spare = *from.Then(via, to)
	return s.spare
}

func (s *Set[N, E]) allows(p *Path[N, E]) (bool, error) {
	if s.Rules.Allows == nil {
		return true, nil
	}
	return s.Rules.Allows(p)
}

func (s *Set[N, E]) judge(p *Path[N, E]) (allowed bool, err error) {
	allowed, err = s.allows(p)
	if allowed && err == nil && p.Broken == "" && s.Rules.Judge != nil {
		err = s.Rules.Judge(p)
	}
	return allowed && err == nil, err
}

// mayEndIn returns the paths that end in a state, and in a small set the others too.
func (s *Set[N, E]) mayEndIn(n N) []*Path[N, E] {
	if s.byNode == nil {
		return s.Paths
	}
	return s.byNode[n]
}

// twin returns the set's path with p's future, or nil.
func (s *Set[N, E]) twin(p *Path[N, E]) *Path[N, E] {
	for _, other := range s.mayEndIn(p.Node) {
		if other.Future() == p.Future() {
			return other
		}
	}
	return nil
}

func (s *Set[N, E]) add(p *Path[N, E]) {
	s.Paths = append(s.Paths, p)
	switch {
	case s.byNode != nil:
		s.index(len(s.Paths) - 1)
	case len(s.Paths) > unindexed:
		s.byNode = map[N][]*Path[N, E]{}
		for i := range s.Paths {
			s.index(i)
		}
	}
}

func (s *Set[N, E]) index(i int) {
	p := s.Paths[i]
	if others := s.byNode[p.Node]; others != nil {
		s.byNode[p.Node] = append(others, p)
	} else {
		s.byNode[p.Node] = s.Paths[i : i+1 : i+1] // most states have one path, which needs no list of its own
	}
}
