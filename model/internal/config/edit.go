package config

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// Edit returns a configuration with other values for some constants, and without the sections under some keywords.
func Edit(file *source.File, values map[string]string, without []string) (string, error) {
	tokens, err := syntax.Scan(file, 0)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	var end int32 // of the token before
	keep := true
	for p := (parser{tokens}); !p.atEnd(); {
		if p.atKeyword() {
			keep = !slices.Contains(without, p.peek().Text)
		}
		t := p.next()
		if keep {
			text.WriteString(file.Text[end:t.Span.End])
		}
		end = t.Span.End
		value, replaced := values[t.Text]
		if keep && replaced && t.Kind == syntax.WordToken && p.peek().Is("=") && p.tokens[1].Kind == syntax.WordToken {
			p.next()
			end = p.next().Span.End
			text.WriteString(" = " + value)
		}
	}
	return text.String() + "\n", nil
}
