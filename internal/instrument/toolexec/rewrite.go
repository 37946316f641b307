package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// rewriter makes the instrumented text of one file. It works on text, so that comments and directives stay
// where they are, and marks each piece that it moves with its true place, so that stacks and errors are unchanged.
type rewriter struct {
	*unit
	syntax  *ast.File
	source  []byte
	changed bool

	// What only a node's surroundings can tell:
	renamed        map[*ast.Ident]string
	selected       map[*ast.Ident]bool        // follow a dot
	newKeys        map[ast.Expr]bool          // are put in a map, and may hold pointers
	bodies         map[*ast.BlockStmt]string  // of functions at which a driver can stop, with their names
	extended       map[*ast.StructType]string // by the type that is embedded
	quietFunctions []*ast.FuncDecl            // have no choices at their locks and atomics
}

func newRewriter(u *unit, file *ast.File, source []byte) *rewriter {
	r := &rewriter{
		unit:     u,
		syntax:   file,
		source:   source,
		renamed:  map[*ast.Ident]string{},
		selected: map[*ast.Ident]bool{},
		newKeys:  map[ast.Expr]bool{},
		bodies:   map[*ast.BlockStmt]string{},
		extended: map[*ast.StructType]string{},
	}
	ast.Inspect(file, r.survey)
	return r
}

func (r *rewriter) survey(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.FuncDecl:
		r.surveyFunction(node)
	case *ast.TypeSpec:
		structure, isStruct := node.Type.(*ast.StructType)
		if name := withinPrefix + node.Name.Name; isStruct && r.hooks.declared[name] {
			r.extended[structure] = name
		}
	case *ast.SelectorExpr:
		r.selected[node.Sel] = true
	case *ast.AssignStmt:
		for _, target := range node.Lhs {
			r.surveyTarget(target)
		}
	case *ast.IncDecStmt:
		r.surveyTarget(node.X)
	case *ast.CompositeLit:
		for _, element := range node.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				r.surveyKey(node, pair.Key)
			}
		}
	}
	return true
}

func (r *rewriter) surveyFunction(function *ast.FuncDecl) {
	name := declaredName(function)
	if r.hooks.declared[name] {
		r.renamed[function.Name] = originalPrefix + function.Name.Name
	}
	if r.path == "context" && function.Name.Name == "Done" {
		r.quietFunctions = append(r.quietFunctions, function) // it only makes the channel, on which the caller then has its choice
	}
	if !r.standard && !r.quiet() && !r.untouched() && function.Body != nil && !hasDirective(function) {
		r.bodies[function.Body] = r.types.Name() + "." + name
	}
}

// hasDirective reports whether a function asks something of the compiler, such as not to grow the stack.
func hasDirective(function *ast.FuncDecl) bool {
	if function.Doc == nil {
		return false
	}
	for _, comment := range function.Doc.List {
		if strings.HasPrefix(comment.Text, "//go:nosplit") || strings.HasPrefix(comment.Text, "//go:norace") {
			return true
		}
	}
	return false
}

// file returns the whole new text.
func (r *rewriter) file() string {
	name := r.fileSet.File(r.syntax.Pos()).Name()
	return "//line " + name + ":1:1\n" + r.splice(r.syntax, r.syntax.FileStart, r.syntax.FileEnd)
}

// replacement returns the new text of a node, or "" if only its parts change.
func (r *rewriter) replacement(node ast.Node) string {
	switch node := node.(type) {
	case *ast.Ident:
		if name := r.newName(node); name != "" {
			return name
		}
	case *ast.StructType:
		if embedded := r.extended[node]; embedded != "" {
			return r.splice(node, node.Pos(), node.Fields.Closing) + embedded + "}"
		}
	}
	if r.untouched() {
		return ""
	}
	switch node := node.(type) {
	case ast.Stmt:
		return r.statement(node)
	case ast.Expr:
		return r.expression(node)
	}
	return ""
}

func (r *rewriter) newName(name *ast.Ident) string {
	if renamed := r.renamed[name]; renamed != "" {
		return renamed
	}
	object := r.info.ObjectOf(name)
	switch {
	case object == nil || object.Parent() != r.types.Scope():
		return ""
	case r.info.Uses[name] != nil && r.hooks.declared[insteadPrefix+name.Name]:
		return insteadPrefix + name.Name
	case !r.untouched() && types.Universe.Lookup(name.Name) != nil && !isEmbeddable(object):
		return name.Name + "_" // the added code needs the built-in one
	}
	return ""
}

// isEmbeddable reports whether renaming an object could rename a field too.
func isEmbeddable(object types.Object) bool {
	_, isType := object.(*types.TypeName)
	return isType
}

// text returns a node's new text, marked with its place, for use in another's replacement.
func (r *rewriter) text(node ast.Node) string {
	text := r.replacement(node)
	if text == "" {
		text = r.inside(node)
	}
	return r.mark(node.Pos()) + text
}

// inside returns a node's text with its parts replaced.
func (r *rewriter) inside(node ast.Node) string { return r.splice(node, node.Pos(), node.End()) }

// splice returns the source between two positions, in which the parts of a node are replaced.
func (r *rewriter) splice(node ast.Node, from, to token.Pos) string {
	var text strings.Builder
	ast.Inspect(node, func(part ast.Node) bool {
		if part == nil || part == node {
			return true
		}
		if part.End() <= from || part.Pos() >= to {
			return false
		}
		replacement := r.replacement(part)
		if replacement == "" {
			return true
		}
		r.changed = true
		text.Write(r.between(from, part.Pos()))
		text.WriteString(" " + replacement + r.mark(part.End())) // "return<-c" has no space of its own
		from = part.End()
		return false
	})
	text.Write(r.between(from, to))
	return text.String()
}

func (r *rewriter) between(from, to token.Pos) []byte {
	return r.source[from-r.syntax.FileStart : to-r.syntax.FileStart]
}

// mark returns a comment that gives what follows it a position.
func (r *rewriter) mark(at token.Pos) string {
	position := r.fileSet.Position(at)
	return fmt.Sprintf("/*line %s:%d:%d*/", position.Filename, position.Line, max(position.Column, 1))
}
