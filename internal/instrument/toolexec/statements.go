package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	goversion "go/version"
	"strings"
)

func (r *rewriter) statement(node ast.Stmt) string {
	switch node := node.(type) {
	case *ast.SendStmt:
		return "lockstepTo(" + r.text(node.Chan) + ").send(" + r.text(node.Value) + ")"
	case *ast.AssignStmt:
		return r.receiveIntoNamedBool(node)
	case *ast.GoStmt:
		return r.goStatement(node)
	case *ast.SelectStmt:
		return r.selectStatement(node)
	case *ast.RangeStmt:
		return r.rangeStatement(node)
	case *ast.BlockStmt:
		if name := r.bodies[node]; name != "" {
			return fmt.Sprintf("{ if lockstepWatching { lockstepEntering(%q) };", name) + r.splice(node, node.Lbrace+1, node.End())
		}
	}
	return ""
}

// receiveIntoNamedBool rewrites "v, ok = <-c" if ok has a boolean type of its own, to which no function's result could be assigned.
func (r *rewriter) receiveIntoNamedBool(node *ast.AssignStmt) string {
	receive, ok := ast.Unparen(node.Rhs[0]).(*ast.UnaryExpr)
	if !ok || node.Tok != token.ASSIGN || len(node.Lhs) != 2 || len(node.Rhs) != 1 {
		return ""
	}
	if _, named := types.Unalias(r.info.TypeOf(node.Lhs[1])).(*types.Named); !named {
		return ""
	}
	assignment := r.assign(node.Lhs, node.Tok, "lockstepValue", "lockstepOK == lockstepTrue")
	return "func() { lockstepValue, lockstepOK := " + r.text(receive) + "; _ = lockstepValue; " + assignment + " }()"
}

// selectStatement becomes a switch on the index of the case that was made. Outside a world, a real select makes it.
// So select { case v := <-c: BODY } becomes, in outline:
//
//	switch case0 := lockstepReceiving(c); func() int {
//		if lockstepControlled() { return lockstepSelect(blocks, case0) }
//		select { case case0.value, case0.ok = <-case0.channel: return 0 }
//	}() {
//	default: v := case0.value; BODY
//	}
func (r *rewriter) selectStatement(node *ast.SelectStmt) string {
	if len(node.Body.List) == 0 {
		return "{ lockstepBlockForGood(); select {} }"
	}
	var names, operands []string
	var native, clauses strings.Builder
	blocks := "lockstepBlocks"
	for i, statement := range node.Body.List {
		clause := statement.(*ast.CommClause)
		index := len(names)
		name := fmt.Sprintf("lockstepCase%d", index)
		var assignment string
		switch communication := clause.Comm.(type) {
		case nil:
			index = -1
			blocks = "!lockstepBlocks"
			native.WriteString("default:")
		case *ast.SendStmt:
			names = append(names, name)
			operands = append(operands, "lockstepTo("+r.text(communication.Chan)+").sending("+r.text(communication.Value)+")")
			fmt.Fprintf(&native, "case %s.channel <- %[1]s.value:", name)
		default:
			var channel ast.Expr
			channel, assignment = r.receiveClause(communication, name)
			names = append(names, name)
			operands = append(operands, "lockstepReceiving("+r.text(channel)+")")
			fmt.Fprintf(&native, "case %s.value, %[1]s.ok = <-%[1]s.channel:", name)
		}
		fmt.Fprintf(&native, " return %d; ", index)

		label := fmt.Sprintf("case %d:", index)
		if i == len(node.Body.List)-1 {
			label = "default:" // so that the switch ends a function if the select did
		}
		clauses.WriteString("\n" + label + assignment + r.mark(clause.Colon+1) + r.splice(clause, clause.Colon+1, clause.End()))
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("switch %s := %s; %sfunc() lockstepIndex { if lockstepControlled() { return lockstepSelect(%s, %[1]s) }; select { %[5]s} }() {%s\n}",
		commas(names), commas(operands), r.mark(node.Pos()), blocks, &native, &clauses)
}

// receiveClause returns the channel of a select's case, and a statement that assigns what was received.
func (r *rewriter) receiveClause(communication ast.Stmt, name string) (channel ast.Expr, assignment string) {
	assign, ok := communication.(*ast.AssignStmt)
	if !ok {
		return ast.Unparen(communication.(*ast.ExprStmt).X).(*ast.UnaryExpr).X, ""
	}
	channel = ast.Unparen(assign.Rhs[0]).(*ast.UnaryExpr).X
	return channel, r.assign(assign.Lhs, assign.Tok, name+".value", name+".ok == lockstepTrue")
}

// assign returns a statement that gives values to those targets that are there and not blank.
func (r *rewriter) assign(targets []ast.Expr, operator token.Token, values ...string) string {
	var left, right []string
	for i, target := range targets {
		if !isBlank(target) {
			left = append(left, r.text(target))
			right = append(right, values[i])
		}
	}
	if len(left) == 0 {
		return ""
	}
	return commas(left) + operator.String() + commas(right) + ";"
}

func isBlank(target ast.Expr) bool {
	name, ok := target.(*ast.Ident)
	return target == nil || ok && name.Name == "_"
}

// rangeStatement turns a loop over a map or a channel into one over an iterator.
func (r *rewriter) rangeStatement(node *ast.RangeStmt) string {
	var start string
	switch shape(r.info.TypeOf(node.X)).(type) {
	case *types.Chan:
		start = "lockstepRangeChannel"
	case *types.Map:
		start = "lockstepRangeMap"
	default:
		return ""
	}
	targets := []ast.Expr{node.Key, node.Value}
	declared := []string{"_", "_"}
	operator := node.Tok
	if operator == token.DEFINE && r.sharesLoopVariables() {
		operator = token.ASSIGN
		for i, target := range targets {
			if !isBlank(target) {
				declared[i] = r.text(target)
			}
		}
	}
	return fmt.Sprintf("for lockstepRange, %s := %s(%s); %slockstepRange.next(); { %s%s }",
		commas(declared), start, r.text(node.X), r.mark(node.Pos()),
		r.assign(targets, operator, "lockstepRange.key", "lockstepRange.value"), r.text(node.Body))
}

func (r *rewriter) sharesLoopVariables() bool {
	language := r.info.FileVersions[r.syntax]
	return language != "" && goversion.Compare(language, "go1.22") < 0
}
