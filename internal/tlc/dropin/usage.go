package dropin

import (
	"slices"
	"strings"
)

// Usage lists the options, by what becomes of them.
func Usage() string {
	var honoured, ignored, refused []string
	for _, o := range options {
		switch {
		case o.instead != "":
			refused = append(refused, o.name)
		case o.tuning:
			ignored = append(ignored, o.name)
		default:
			honoured = append(honoured, strings.TrimSpace(o.name+" "+o.takes))
		}
	}
	return "Options:\n" + rows(honoured) + "\nAccepted, and without effect:\n" + rows(ignored) + "\nRefused:\n" + rows(refused)
}

func rows(items []string) string {
	const perRow = 5
	var text strings.Builder
	for row := range slices.Chunk(items, perRow) {
		text.WriteString("  " + strings.Join(row, "   ") + "\n")
	}
	return text.String()
}
