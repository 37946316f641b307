package source

import "sort"

// Origin says where a part of a generated file came from. The part ends where the next one starts.
type Origin struct {
	Start int32
	From  Span
	// Copied is set if the part is the text at From, byte for byte. Otherwise all of it stands for From.
	Copied bool
}

// Written returns the place that a person wrote: the span itself, unless its file was generated.
func (s Span) Written() Span {
	if s.File == nil || len(s.File.Origins) == 0 {
		return s
	}
	origins := s.File.Origins
	after := sort.Search(len(origins), func(i int) bool { return origins[i].Start > s.Start })
	origin := origins[max(after-1, 0)]
	at := origin.From
	if origin.Copied {
		at.Start += s.Start - origin.Start
		at.End = min(at.Start+s.End-s.Start, int32(len(at.File.Text)))
	}
	return at
}
