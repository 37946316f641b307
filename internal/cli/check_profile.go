package cli

import (
	"fmt"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/model"
)

// printProfile prints all rows if they were asked for, and otherwise the largest few.
func printProfile(out io.Writer, p *model.Profile, asked bool) {
	if p == nil {
		return
	}
	actions, variables := p.Actions, p.Variables
	if !asked {
		const fewRows = 5
		actions = actions[:min(len(actions), fewRows)]
		variables = variables[:min(len(variables), fewRows)]
	}
	fmt.Fprintf(out, "%15s %15s  %s\n", "Distinct states", "Steps", "Action")
	for _, action := range actions {
		fmt.Fprintf(out, "%15s %15s  %s\n", plural.Number(action.Distinct), plural.Number(action.Steps), action.Name)
	}
	fmt.Fprintf(out, "%15s %15s  %s\n", plural.Number(p.Initial), "", "(initial states)")
	fmt.Fprintf(out, "\n%15s  %s\n", "Distinct values", "Variable")
	for _, variable := range variables {
		fmt.Fprintf(out, "%15s  %s\n", plural.Number(variable.Values), variable.Name)
	}
	fmt.Fprintln(out)
	if p.Sampled {
		fmt.Fprintln(out, "The values were counted in a sample of the states. --profile reads them all.")
	} else if len(actions) < len(p.Actions) || len(variables) < len(p.Variables) {
		fmt.Fprintln(out, "These are the largest. --profile lists them all.")
	}
	for _, variable := range p.Variables {
		if variable.Growth != nil {
			fmt.Fprintf(out, "%s keeps growing: %s\n", variable.Name, describeGrowth(variable.Growth))
		}
	}
}

func describeGrowth(g *model.Growth) string {
	subject, unit := g.Part, " "+string(g.Measure)
	if g.InSet {
		subject = "a value in " + g.Part
	}
	if g.Measure == model.MeasureNumber {
		unit = ""
	}
	return fmt.Sprintf("%s reached %s%s by depth %s, and %s by depth %s",
		subject, humanize.Comma(g.Earlier.Size), unit, plural.Number(g.Earlier.Depth), humanize.Comma(g.Latest.Size), plural.Number(g.Latest.Depth))
}
