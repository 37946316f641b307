package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// temporaries evaluates expressions ahead of their use.
type temporaries struct {
	statements strings.Builder
	count      int
}

// add returns the names that the values of an expression are given.
func (t *temporaries) add(values int, expression string) string {
	names := make([]string, values)
	for i := range names {
		names[i] = fmt.Sprintf("lockstep%d", t.count)
		t.count++
	}
	fmt.Fprintf(&t.statements, "%s := %s; ", commas(names), expression)
	return commas(names)
}

// goStatement evaluates the function and its arguments, as go does, and only then adds the task.
func (r *rewriter) goStatement(node *ast.GoStmt) string {
	call := node.Call
	var ahead temporaries
	function := r.text(call.Fun)
	switch {
	case r.builtin(call.Fun) == "close":
		function = "lockstepClose"
	case !r.isDeclaredFunction(call.Fun):
		function = ahead.add(1, function)
	}
	var arguments []string
	for _, argument := range call.Args {
		arguments = append(arguments, r.evaluateAhead(&ahead, argument))
	}
	var dots string
	if call.Ellipsis.IsValid() {
		dots = "..."
	}
	here := r.mark(node.Pos())
	return "{ " + ahead.statements.String() + here + "lockstepTask := lockstepSpawn(); " +
		"go func() { defer lockstepExit(lockstepTask); lockstepEnter(lockstepTask); " +
		function + here + "(" + commas(arguments) + dots + ") }" + here + "(); lockstepSpawned() }"
}

// isDeclaredFunction reports whether an expression only names a function. If that is generic or built in, it is no value.
func (r *rewriter) isDeclaredFunction(node ast.Expr) bool {
	switch node := ast.Unparen(node).(type) {
	case *ast.IndexExpr:
		return r.isDeclaredFunction(node.X)
	case *ast.IndexListExpr:
		return r.isDeclaredFunction(node.X)
	case *ast.SelectorExpr:
		return r.isDeclaredFunction(node.Sel)
	case *ast.Ident:
		function, ok := r.info.Uses[node].(*types.Func)
		return ok && function.Signature().Recv() == nil || r.builtin(node) != ""
	}
	return false
}

// evaluateAhead leaves in place what takes its type from the parameter.
func (r *rewriter) evaluateAhead(ahead *temporaries, argument ast.Expr) string {
	if r.isConstant(argument) || r.isDeclaredFunction(argument) {
		return r.text(argument)
	}
	if r.isUntyped(argument) {
		return r.evaluateUntyped(ahead, argument)
	}
	if tuple, ok := r.info.TypeOf(argument).(*types.Tuple); ok {
		return ahead.add(tuple.Len(), r.text(argument))
	}
	return ahead.add(1, r.text(argument))
}

// isUntyped reports whether an expression may take its type from its context, as a comparison or the shift of a constant does.
func (r *rewriter) isUntyped(node ast.Expr) bool {
	if r.isConstant(node) {
		return true
	}
	switch node := ast.Unparen(node).(type) {
	case *ast.UnaryExpr:
		return r.isUntyped(node.X)
	case *ast.BinaryExpr:
		return isComparison(node) || r.isUntyped(node.X) && (isShift(node) || r.isUntyped(node.Y))
	}
	return false
}

func isShift(node *ast.BinaryExpr) bool { return node.Op == token.SHL || node.Op == token.SHR }

func isComparison(node *ast.BinaryExpr) bool { return node.Op.Precedence() == token.EQL.Precedence() }

// evaluateUntyped evaluates the parts of such an expression that have types of their own.
func (r *rewriter) evaluateUntyped(ahead *temporaries, node ast.Expr) string {
	if r.isConstant(node) {
		return r.text(node)
	}
	if unary, ok := ast.Unparen(node).(*ast.UnaryExpr); ok {
		return "(" + unary.Op.String() + r.evaluateUntyped(ahead, unary.X) + ")"
	}
	binary := ast.Unparen(node).(*ast.BinaryExpr)
	if isComparison(binary) || binary.Op == token.LAND || binary.Op == token.LOR {
		return "(" + ahead.add(1, r.text(node)) + " == lockstepTrue)"
	}
	left := r.evaluateUntyped(ahead, binary.X)
	return "(" + left + " " + binary.Op.String() + " " + r.evaluateAhead(ahead, binary.Y) + ")"
}
