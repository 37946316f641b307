package history

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/tla"
)

const briefWidth = 123

// brief cuts the middle out of a long text, and keeps control characters from a terminal.
func brief(text string) string {
	return strings.ReplaceAll(clip.Printable(clip.Middle(text, briefWidth)), "\n", `\n`)
}

// abridger cuts long values short, and keeps the place in which each differs from the blamed operation's.
type abridger struct {
	blamed []string // what that operation was given and gave
	others []string // what the state holds, and the other operations were given
}

func (s *search) abridger() abridger {
	blamed := s.blamed()
	a := abridger{blamed: textsOf(orNull(blamed.call.Value), orNull(blamed.completion.Value))}
	for _, state := range s.stepper.statesOf(s.furthest.end().states) {
		values := s.stepper.machine.Values(state)
		for _, variable := range s.stepper.spec.model.Variables() {
			a.others = append(a.others, textsOf(values[variable])...)
		}
	}
	for _, other := range s.lastOfEach(s.lastOfBestOrder(picturedInOrder)) {
		a.others = append(a.others, textsOf(orNull(other.call.Value))...)
	}
	return a
}

// textsOf also writes the halves of a pair, such as a cas takes, by themselves.
func textsOf(values ...tla.Value) (texts []string) {
	for _, v := range values {
		texts = append(texts, v.String())
		if isPair(v) {
			texts = append(texts, lists.Map(v.Items(), tla.Value.String)...)
		}
	}
	return texts
}

func (a abridger) write(v tla.Value) string {
	if isPair(v) {
		return "<<" + a.cut(v.Items()[0].String()) + ", " + a.cut(v.Items()[1].String()) + ">>"
	}
	return a.cut(v.String())
}

func (a abridger) cut(text string) string {
	rivals := a.blamed
	if slices.Contains(a.blamed, text) {
		rivals = a.others
	}
	nearest := ""
	for _, rival := range rivals {
		if rival != text && clip.Common(text, rival) > clip.Common(text, nearest) {
			nearest = rival
		}
	}
	return clip.Printable(clip.Apart(text, nearest, briefWidth))
}
