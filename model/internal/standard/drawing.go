package standard

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/internal/value"
)

func drawingOperators() map[string]Operator {
	return map[string]Operator{
		"GraphViz!DotDiGraph":           pure("011", dotGraph),
		"SVG!SVGElemToString":           pure("0", svgText),
		"SVG!NodeOfRingNetwork":         pure("00000", pointOnRing),
		"SVG!NodesOfDirectedMultiGraph": refused("NodesOfDirectedMultiGraph"),
	}
}

// dotGraph numbers the nodes from 1, where TLC names them by their fingerprints.
func dotGraph(c *Call, a Operands) value.ID {
	nodes := slices.Clone(c.Ordered(c.field(a[0], "node")))
	number := func(node value.ID) int {
		if !slices.Contains(nodes, node) { // the end of an edge, which DOT draws all the same
			nodes = append(nodes, node)
		}
		return slices.Index(nodes, node) + 1
	}
	var out strings.Builder
	for i, node := range nodes {
		fmt.Fprintf(&out, "%d[label=%s];", i+1, c.exactText(c.Operators[1](node, value.None)))
	}
	for _, edge := range c.Ordered(c.field(a[0], "edge")) {
		from, to := c.Apply(edge, value.Index(1)), c.Apply(edge, value.Index(2))
		fmt.Fprintf(&out, "%d->%d[label=%s];", number(from), number(to), c.exactText(c.Operators[2](edge, value.None)))
	}
	return c.String("digraph MyGraph {" + out.String() + "}")
}

// tupleBrackets is all that TLC escapes in an element's text, so a spec may put markup there.
var tupleBrackets = strings.NewReplacer("<<", "&lt;&lt;", ">>", "&gt;&gt;")

func svgText(c *Call, a Operands) value.ID {
	var out strings.Builder
	c.writeSVG(&out, a[0])
	return c.String(out.String())
}

func (c *Call) writeSVG(out *strings.Builder, element value.ID) {
	c.Poll()
	tag, attributes := c.AsString(c.field(element, "name")), c.field(element, "attrs")
	out.WriteString("<" + tag)
	contents := c.results(attributes)
	for i, key := range c.Members(c.Domain(attributes)) {
		// A field's name cannot have a hyphen, so stroke_width stands for stroke-width.
		fmt.Fprintf(out, " %s='%s'", strings.ReplaceAll(c.AsString(key), "_", "-"), c.AsString(contents[i]))
	}
	out.WriteString(">" + tupleBrackets.Replace(c.AsString(c.field(element, "innerText"))))
	for _, child := range c.results(c.field(element, "children")) {
		c.writeSVG(out, child)
	}
	out.WriteString("</" + tag + ">")
}

// pointOnRing takes a centre's x and y, a radius, a node's number and the count of nodes.
func pointOnRing(c *Call, a Operands) value.ID {
	number := func(i int) float64 { return float64(c.AsInt(a[i])) }
	if number(4) == 0 {
		value.Failf("a ring of 0 nodes has no places")
	}
	angle := 2 * math.Pi / number(4) * number(3)
	// The inner conversions forbid a fused multiply-add, which would round otherwise on some processors.
	x := int64(number(0) + float64(number(2)*math.Cos(angle)))
	y := int64(number(1) + float64(number(2)*math.Sin(angle)))
	mark := c.Mark()
	c.PushAll([]value.ID{c.String("x"), c.Int(x), c.String("y"), c.Int(y)})
	return c.PopPairs(mark)
}
