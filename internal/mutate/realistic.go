package mutate

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"
)

// This file has the kinds of bug that people make when they change working code. Where one
// leaves code out, it makes that unreachable instead, so that no variable goes unused.

// unlocks gives the method that undoes each way of locking.
var unlocks = map[string]string{"Lock": "Unlock", "RLock": "RUnlock"}

// splitLocks lets a lock go after each check that is made under it, so that the act may find things changed.
func (p *planter) splitLocks(list []ast.Stmt) {
	for i, statement := range list {
		lock, unlock := p.lockOf(statement)
		if lock == "" {
			continue
		}
		held := list[i+1:]
		if end := slices.IndexFunc(held, func(s ast.Stmt) bool { return p.text(s, s) == unlock }); end >= 0 {
			held = held[:end]
		}
		for j := 1; j < len(held); j++ {
			if _, checks := held[j-1].(*ast.IfStmt); checks && !onlyReturns(held[j]) {
				p.plant(Split, held[j], held[j], unlock+"\n"+lock+"\n"+p.text(held[j], held[j]))
			}
		}
	}
}

// lockOf returns the text of a statement that takes a lock, and of the one that lets it go.
func (p *planter) lockOf(statement ast.Stmt) (lock, unlock string) {
	call := callOf(statement)
	_, runsAtOnce := statement.(*ast.ExprStmt) // unlike a call after go or defer
	if call == nil || !runsAtOnce {
		return "", ""
	}
	method, isMethod := call.Fun.(*ast.SelectorExpr)
	if !isMethod || unlocks[method.Sel.Name] == "" || len(call.Args) > 0 {
		return "", ""
	}
	return p.text(statement, statement), p.text(method.X, method.X) + "." + unlocks[method.Sel.Name] + "()"
}

// onlyReturns is true of a return of plain names and literals, which needs no lock.
func onlyReturns(statement ast.Stmt) bool {
	returned, isReturn := statement.(*ast.ReturnStmt)
	return isReturn && !slices.ContainsFunc(returned.Results, func(result ast.Expr) bool { return !isPlain(result) })
}

func isPlain(expression ast.Expr) bool {
	switch expression.(type) {
	case *ast.Ident, *ast.BasicLit:
		return true
	}
	return false
}

// skipWrite leaves out an assignment that outlives the function's own variables.
func (p *planter) skipWrite(statement ast.Stmt) {
	assignment, assigns := statement.(*ast.AssignStmt)
	if assigns && slices.ContainsFunc(assignment.Lhs, func(target ast.Expr) bool { return !isPlain(target) }) {
		p.plant(Skip, statement, statement, "if false {\n"+p.text(statement, statement)+"\n}")
	}
}

// neutralForms gives, for each operator, a form of an operand that leaves the result to the other.
var neutralForms = map[token.Token]string{token.LAND: "(true || (%s))", token.LOR: "false && (%s)"}

// dropGuard makes each operand of && or || count for nothing.
func (p *planter) dropGuard(expression *ast.BinaryExpr) {
	neutral, isLogical := neutralForms[expression.Op]
	if !isLogical {
		return
	}
	for _, operand := range []ast.Expr{expression.Y, expression.X} {
		if inner, nested := operand.(*ast.BinaryExpr); !nested || inner.Op != expression.Op { // a chain's other operands get their own turn
			p.plant(Unguard, operand, operand, fmt.Sprintf(neutral, p.text(operand, operand)))
		}
	}
}

// shareCopy replaces a call such as slices.Clone(x) or x.Clone() by x.
func (p *planter) shareCopy(call *ast.CallExpr) {
	function, selected := call.Fun.(*ast.SelectorExpr)
	if !selected || function.Sel.Name != "Clone" || len(call.Args) > 1 {
		return
	}
	original := function.X
	if len(call.Args) == 1 {
		original = call.Args[0]
	}
	p.plant(Clone, call, call, p.text(original, original))
}
