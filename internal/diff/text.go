package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/model/tla"
)

// Width is about how long a value may be before it is abridged.
const Width = 100

// Wording has a format for each kind of edit.
type Wording struct{ changed, added, removed string }

var (
	// AsChange words the edits of a step.
	AsChange = Wording{"%s -> %s", "+ %s", "- %s"}
	// AsMismatch words those from what a model expects to what the code shows.
	AsMismatch = Wording{"expected %s, observed %s", "extra %s", "missing %s"}
)

// Both words two values that stand in each other's place.
func (w Wording) Both(before, after string) string { return fmt.Sprintf(w.changed, before, after) }

// Delta writes the first edits on one line, with paths that go on from d's own.
// It gives "" for two short values that share no part, which are best shown as they are.
func (d Difference) Delta(w Wording) string {
	d.Path = ""
	edits := d.Edits()
	if len(edits) == 1 && edits[0].Kind == Changed && edits[0].Path == "" && d.IsShort() {
		return ""
	}
	var parts []string
	length := 0
	for i, e := range edits {
		if length > Width+Width/2 {
			parts = append(parts, "and "+plural.Number(len(edits)-i)+" more")
			break
		}
		parts = append(parts, e.text(w, max(Width, 2*Width/len(edits))))
		length += len(parts[i])
	}
	return strings.Join(parts, "; ")
}

// IsShort reports whether both values can be shown whole.
func (d Difference) IsShort() bool {
	return Fits(d.Old, Width) && Fits(d.New, Width)
}

// Fits reports whether a value's text has at most width bytes. It does not write out one with more parts than that.
func Fits(v tla.Value, width int) bool { return roomAfter(v, width) >= 0 && len(v.String()) <= width }

// roomAfter takes a byte from room for each part of a value, and stops once that is negative.
func roomAfter(v tla.Value, room int) int {
	parts := v.Items()
	if v.Kind() == tla.KindSet {
		parts = v.Members()
	}
	room -= len(parts)
	for i := 0; i < len(parts) && room >= 0; i++ {
		room = roomAfter(parts[i], room)
	}
	return room
}

func (e Edit) text(w Wording, width int) string {
	before, after := e.Texts(width)
	var text string
	switch e.Kind {
	case Added:
		text = fmt.Sprintf(w.added, after)
	case Removed:
		text = fmt.Sprintf(w.removed, before)
	default:
		text = w.Both(before, after)
	}
	if e.At > 0 {
		text += fmt.Sprintf(" at %d", e.At)
	}
	if e.Path == "" {
		return text
	}
	return e.Path + ": " + text
}

// Texts writes Old and New in about width characters each. The one that an edit lacks is "".
func (e Edit) Texts(width int) (before, after string) {
	switch e.Kind {
	case Added:
		return "", e.members(e.New, width)
	case Removed:
		return e.members(e.Old, width), ""
	}
	return Abridge(e.Old, e.New, width), Abridge(e.New, e.Old, width)
}

// members writes what was gained or lost. The keys 1 to n of a bag, say, must not pass for items of a sequence.
func (e Edit) members(v tla.Value, width int) string {
	if v.IsSeq() && e.rivals.Kind() == tla.KindFunction {
		return abridgeByKey(v, e.rivals, width)
	}
	if e.rivals.IsZero() && !Fits(v, width) {
		return Abridge(v, tla.Set(e.rivalItems...), width)
	}
	return Abridge(v, e.rivals, width)
}

// Abridge writes a value in about width characters. What it leaves out first is what the value
// shares with a rival, so the two never read the same. The rival may be the zero Value.
func Abridge(v, rival tla.Value, width int) string {
	text := v.String()
	if len(text) <= width {
		return text
	}
	if v.Equal(rival) {
		rival = tla.Value{}
	}
	if v.Len() == 0 {
		return clip.Apart(text, rival.String(), width)
	}
	if v.IsSeq() && rival.IsSeq() && slices.ContainsFunc(v.Members(), func(key tla.Value) bool { return shares(v, rival, key) }) {
		return abridgeByKey(v, rival, width) // with items left out between them, the others need their places
	}
	parts := abridgeMembers(v, rival, width, abridgeMember)
	switch text[0] {
	case '{':
		return "{" + strings.Join(parts, ", ") + "}"
	case '<':
		return "<<" + strings.Join(parts, ", ") + ">>"
	case '[':
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return "(" + strings.Join(parts, " @@ ") + ")"
}

func abridgeByKey(v, rival tla.Value, width int) string {
	return "(" + strings.Join(abridgeMembers(v, rival, width, abridgePoint), " @@ ") + ")"
}

// abridgeMembers writes as many members as fit, of those that the rival lacks, and counts the rest.
func abridgeMembers(v, rival tla.Value, width int, write func(v, rival, key tla.Value, width int) string) []string {
	own := slices.DeleteFunc(slices.Clone(v.Members()), func(key tla.Value) bool { return shares(v, rival, key) })
	const narrowest = 40
	var parts []string
	room := width
	for i, key := range own {
		if room < narrowest/2 && i > 0 {
			break
		}
		forOthers := min(len(own)-1-i, 2) * narrowest / 2
		parts = append(parts, write(v, rival, key, max(room-forOthers, narrowest)))
		room -= len(parts[i]) + len(", ")
	}
	if left := v.Len() - len(parts); left > 0 {
		parts = append(parts, "... "+plural.Number(left)+" more")
	}
	return parts
}

// shares reports whether a rival has the same member, or the same point.
func shares(v, rival, key tla.Value) bool {
	return v.Kind() == rival.Kind() && rival.Has(key) && v.At(key).Equal(rival.At(key))
}

func abridgeMember(v, rival, key tla.Value, width int) string {
	switch {
	case v.Kind() == tla.KindSet:
		return abridgeAmong(key, rival, width)
	case v.IsSeq() && rival.Kind() == tla.KindSet:
		return abridgeAmong(v.At(key), rival, width)
	case v.IsSeq():
		return Abridge(v.At(key), rival.At(key), width)
	case v.IsRecord() && key.Selector()[0] == '.':
		return key.Text() + " |-> " + Abridge(v.At(key), rival.At(key), width)
	}
	return abridgePoint(v, rival, key, width)
}

func abridgePoint(v, rival, key tla.Value, width int) string {
	return abridgeAmong(key, rival, width) + " :> " + Abridge(v.At(key), rival.At(key), width)
}

func abridgeAmong(member, rivals tla.Value, width int) string {
	return Abridge(member, nearest(member, rivals.Members()), width)
}

// nearest returns the candidate that is most like v, but for v itself.
func nearest(v tla.Value, candidates []tla.Value) (found tla.Value) {
	least := 0
	for _, candidate := range candidates {
		if distance := Distance(v, candidate); distance > 0 && (least == 0 || distance < least) {
			found = candidate
			least = distance
		}
	}
	return found
}
