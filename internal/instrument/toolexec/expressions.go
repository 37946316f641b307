package main

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"strings"
)

// standIns names the wrappers, in hooks/common.txt, of functions whose own bodies are in the runtime.
var standIns = map[string]string{
	"runtime.GC":           "lockstepGC",
	"runtime.GOMAXPROCS":   "lockstepGOMAXPROCS",
	"runtime.Gosched":      "lockstepGosched",
	"runtime.NumCPU":       "lockstepNumCPU",
	"runtime.NumGoroutine": "lockstepNumGoroutine",
	"runtime.Stack":        "lockstepStack",
	"time.Sleep":           "lockstepSleep",
}

func (r *rewriter) expression(node ast.Expr) string {
	if r.newKeys[node] {
		delete(r.newKeys, node)
		return "lockstepKey(" + r.text(node) + ")"
	}
	switch node := node.(type) {
	case *ast.UnaryExpr:
		if node.Op == token.ARROW {
			return r.receive(node)
		}
	case *ast.CallExpr:
		if r.asksForOwnStack(node) {
			return string(r.between(node.Fun.Pos(), node.Lparen)) + r.splice(node, node.Lparen, node.End())
		}
		return r.builtinCall(node)
	case *ast.SelectorExpr:
		return r.reference(node, node.Sel)
	case *ast.Ident:
		if !r.selected[node] {
			return r.reference(node, node) // through a dot import
		}
	}
	return ""
}

// asksForOwnStack reports whether a call is runtime.Stack(buffer, false), in whose answer a stand-in would be one frame too many.
func (r *rewriter) asksForOwnStack(call *ast.CallExpr) bool {
	selector, ok := call.Fun.(*ast.SelectorExpr)
	if !ok || len(call.Args) != 2 {
		return false
	}
	function, ok := r.info.Uses[selector.Sel].(*types.Func)
	all := r.info.Types[call.Args[1]].Value
	return ok && function.FullName() == "runtime.Stack" && all != nil && !constant.BoolVal(all)
}

func (r *rewriter) receive(node *ast.UnaryExpr) string {
	if _, wantsOK := r.info.TypeOf(node).(*types.Tuple); wantsOK {
		return "lockstepReceiveOK(" + r.text(node.X) + ")"
	}
	return "lockstepReceive(" + r.text(node.X) + ")"
}

func (r *rewriter) builtinCall(call *ast.CallExpr) string {
	switch r.builtin(call.Fun) {
	case "close":
		return "lockstepClose(" + r.text(call.Args[0]) + ")"
	case "len":
		if _, isChannel := shape(r.info.TypeOf(call.Args[0])).(*types.Chan); isChannel {
			return "len(lockstepMeasured(" + r.text(call.Args[0]) + "))"
		}
	}
	return ""
}

// builtin returns the name of the built-in function that an expression is, or "".
func (r *rewriter) builtin(function ast.Expr) string {
	if name, ok := ast.Unparen(function).(*ast.Ident); ok {
		if builtin, ok := r.info.Uses[name].(*types.Builtin); ok {
			return builtin.Name()
		}
	}
	return ""
}

// reference wraps a mention of a function or method that synchronises, whether or not it is called there.
func (r *rewriter) reference(node ast.Expr, name *ast.Ident) string {
	function, ok := r.info.Uses[name].(*types.Func)
	if !ok {
		return ""
	}
	standIn := standIns[function.FullName()]
	operation := operationOf(function)
	if standIn == "" && !r.isChoice(node, operation) {
		return ""
	}
	plain := name.Name
	if selector, ok := node.(*ast.SelectorExpr); ok {
		plain = r.text(selector.X) + "." + r.mark(name.Pos()) + name.Name
	}
	if standIn != "" {
		return standIn + "(" + plain + ")"
	}
	signature := r.info.TypeOf(node).(*types.Signature)
	wrapper := arity{signature.Params().Len(), signature.Results().Len()}
	r.wrappers[wrapper] = true
	return fmt.Sprintf("%s(%q, %s)", wrapper.name(), operation+r.suffix(), plain)
}

// isChoice reports whether another goroutine may be run before an operation.
func (r *rewriter) isChoice(node ast.Expr, operation string) bool {
	if operation == "" || r.quiet() {
		return false
	}
	for _, function := range r.quietFunctions {
		if function.Pos() <= node.Pos() && node.Pos() < function.End() {
			return false
		}
	}
	if strings.HasSuffix(operation, "Unlock") {
		return r.usesTryLock // nothing else can tell that a lock is held
	}
	isCoverageCounter := strings.HasPrefix(string(r.between(node.Pos(), node.End())), "_cover_atomic_.")
	return !isCoverageCounter
}

// surveyTarget notes the key of a map's entry that is assigned to.
func (r *rewriter) surveyTarget(target ast.Expr) {
	if entry, ok := ast.Unparen(target).(*ast.IndexExpr); ok {
		r.surveyKey(entry.X, entry.Index)
	}
}

func (r *rewriter) surveyKey(container, key ast.Expr) {
	table, isMap := shape(r.info.TypeOf(container)).(*types.Map)
	if !isMap || r.isConstant(key) || !mayHoldPointer(table.Key()) {
		return
	}
	if literal, ok := key.(*ast.CompositeLit); ok && literal.Type == nil {
		return // it is no expression on its own
	}
	r.newKeys[key] = true
}

func (r *rewriter) isConstant(node ast.Expr) bool {
	known := r.info.Types[node]
	return known.Value != nil || known.IsNil()
}

func mayHoldPointer(key types.Type) bool {
	switch key := key.Underlying().(type) {
	case *types.Basic:
		return key.Kind() == types.UnsafePointer
	case *types.Array:
		return mayHoldPointer(key.Elem())
	case *types.Struct:
		for field := range key.Fields() {
			if mayHoldPointer(field.Type()) {
				return true
			}
		}
		return false
	}
	return true
}

// shape is a type's underlying type. For a type parameter it is the one that all its types share, or nil.
func shape(t types.Type) types.Type {
	if t == nil {
		return nil
	}
	if _, isParameter := types.Unalias(t).(*types.TypeParam); !isParameter {
		return t.Underlying()
	}
	return commonShape(t.Underlying())
}

func commonShape(constraint types.Type) types.Type {
	switch constraint := constraint.Underlying().(type) {
	case *types.Interface:
		for embedded := range constraint.EmbeddedTypes() {
			if found := commonShape(embedded); found != nil {
				return found
			}
		}
		return nil
	case *types.Union:
		return commonShape(constraint.Term(0).Type())
	default:
		return constraint
	}
}
