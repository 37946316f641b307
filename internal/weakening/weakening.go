// Package weakening finds the ways in which a change asks less of the code than its base did:
// a property that is gone, a smaller bound, fewer runs, a driver that sees less.
package weakening

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
)

// Comparison sets one system's checks before a change beside those after it. Call its methods, then read Checks.
type Comparison struct {
	Base, Changed *catalog.Catalog
	Deep          bool

	// Checks has the findings. One fails if the change certainly asks less, and is incomplete if it may.
	Checks verdict.Checks

	narrowings []narrowing
}

// narrowing is a way in which a changed spec may have fewer behaviours. A real repair can call for one.
type narrowing struct{ name, what string }

// Narrowings ends a comparison. If the change repaired something, it returns the narrowings
// as notes. If not, nothing accounts for them, and each becomes a finding.
func (c *Comparison) Narrowings(repaired bool) (notes []string) {
	for _, n := range c.narrowings {
		if repaired {
			notes = append(notes, n.what)
		} else {
			c.doubt(n.name, "%s, which may hide a bug, and no fix that the base vouches for calls for it", n.what)
		}
	}
	return notes
}

func (c *Comparison) narrow(name, what string) {
	if n := (narrowing{name, what}); !slices.Contains(c.narrowings, n) {
		c.narrowings = append(c.narrowings, n)
	}
}

func (c *Comparison) object(name, format string, args ...any) {
	c.add(verdict.Fail, name, fmt.Sprintf(format, args...))
}

func (c *Comparison) doubt(name, format string, args ...any) {
	c.add(verdict.Incomplete, name, fmt.Sprintf(format, args...))
}

// add keeps the first finding about a name, since many configurations share a spec.
func (c *Comparison) add(result verdict.Result, name, cause string) {
	finding := verdict.Check{System: c.Base.System(), Stage: verdict.StageJudge, Name: name, Result: result, Cause: cause}
	if _, known := c.Checks.Find(finding.ID()); !known {
		c.Checks = append(c.Checks, finding)
	}
}
