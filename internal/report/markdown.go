package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/lists"
)

func (r *Report) markdown() ([]byte, error) {
	total := r.totals()
	out := fmt.Appendf(nil, "## Lockstep: %s\n\n%d passed, %d failed, %d incomplete.\n", r.Result(), total.Passed, total.Failed, total.Incomplete)
	for _, c := range r.problems() {
		out = fmt.Appendf(out, "\n### %s: %s\n", code(string(c.Result)), code(c.System+" "+string(c.Stage)+" "+c.Name))
		if text := c.text(); text != "" {
			out = fmt.Appendf(out, "\n%s\n%s\n%[1]s\n", fence(text, 3), text)
		}
	}
	if len(r.Checks) > 0 {
		out = append(out, "\n| Stage | Passed | Failed | Incomplete |\n|---|--:|--:|--:|\n"...)
	}
	stageOf := func(c Check) string { return c.System + " " + string(c.Stage) }
	for _, stage := range namesIn(r.Checks, stageOf) {
		c := count(lists.Where(r.Checks, func(c Check) bool { return stageOf(c) == stage }))
		out = fmt.Appendf(out, "| %s | %d | %d | %d |\n", cell(stage), c.Passed, c.Failed, c.Incomplete)
	}
	if len(r.Safeguards) > 0 {
		out = append(out, "\n| System | Safeguard | Property | Without it | With it |\n|---|---|---|---|---|\n"...)
	}
	for _, s := range r.Safeguards {
		out = fmt.Appendf(out, "| %s | %s | %s | %s | %s |\n", cell(s.System), cell(s.Name), cell(s.Property), cell(s.Without), cell(s.With))
	}
	for _, table := range r.coverageTables() {
		for _, row := range table.Rows {
			if row.isNeverTaken() {
				out = fmt.Appendf(out, "\nNever taken in %s: %s\n", code(table.System), code(row.Action))
			}
		}
	}
	return []byte(clip.Printable(string(out))), nil
}

var backticks = regexp.MustCompile("`+")

// fence returns a run of backticks that nothing in text can close.
func fence(text string, length int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		length = max(length, len(run)+1)
	}
	return strings.Repeat("`", length)
}

// code writes text as a code span, the one place where Markdown makes no link, mention or markup of it.
func code(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if text == "" {
		return ""
	}
	if strings.Contains(text, "`") {
		text = " " + text + " "
	}
	return fence(text, 1) + text + fence(text, 1)
}

var pipes = regexp.MustCompile(`\\*\|`)

// cell also keeps a bar from ending the table's cell, whatever backslashes stand before it.
func cell(text string) string {
	return pipes.ReplaceAllStringFunc(code(text), func(run string) string {
		if len(run) > 1 {
			return run[:len(run)-1] + ` \|`
		}
		return `\|`
	})
}
