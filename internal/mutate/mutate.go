// Package mutate plants ordinary bugs in Go source, mechanically.
package mutate

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Kind is a kind of bug.
type Kind string

// The kinds.
const (
	Drop Kind = "drop"       // a call is left out
	Flip Kind = "flip"       // an if's condition is negated
	Off  Kind = "off-by-one" // a comparison gains or loses its boundary, or an operand is one more
	Swap Kind = "swap"       // a call changes places with the statement beside it

	Split   Kind = "split-lock"    // a lock is let go and taken again, between a check and what follows it
	Skip    Kind = "skipped-write" // an assignment to a field, an element or through a pointer is left out
	Unguard Kind = "dropped-guard" // a condition loses one side of its && or ||
	Clone   Kind = "shared-copy"   // what was to be cloned is shared
)

var kinds = []Kind{Drop, Flip, Off, Swap, Split, Skip, Unguard, Clone}

// Mutant is one bug in one file. It need not compile.
type Mutant struct {
	// ID names it by file, function, kind and code, so it survives edits elsewhere.
	ID   string `json:"id"`
	File string `json:"file"`
	Line int    `json:"line"`
	Kind Kind   `json:"kind"`
	Old  string `json:"old"`
	New  string `json:"new"`

	source []byte
	start  int
}

// Source returns the file with the bug in it.
func (m Mutant) Source() []byte {
	return slices.Concat(m.source[:m.start], []byte(m.New), m.source[m.start+len(m.Old):])
}

// Shuffle orders mutants by a seed, with the kinds taking turns. Adding or removing one leaves the others of its kind in order.
func Shuffle(mutants []Mutant, seed uint64) (shuffled []Mutant) {
	rank := func(m Mutant) []byte { return new(sha256.Sum256(fmt.Append(nil, seed, " ", m.ID)))[:] }
	queues := map[Kind][]Mutant{}
	for _, m := range slices.SortedFunc(slices.Values(mutants), func(a, b Mutant) int { return bytes.Compare(rank(a), rank(b)) }) {
		queues[m.Kind] = append(queues[m.Kind], m)
	}
	for turn := 0; len(shuffled) < len(mutants); turn++ {
		for _, kind := range kinds {
			if turn < len(queues[kind]) {
				shuffled = append(shuffled, queues[kind][turn])
			}
		}
	}
	return shuffled
}

// All lists every bug that can be planted in a file's functions. Commands, generated files and logging get none.
func All(name string, source []byte) ([]Mutant, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil || file.Name.Name == "main" || ast.IsGenerated(file) {
		return nil, err
	}
	p := &planter{file: files.File(file.Pos()), source: source, seen: map[string]int{}}
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok && function.Body != nil {
			p.function = function.Name.Name
			ast.Inspect(function.Body, p.visit)
		}
	}
	return p.mutants, nil
}

type planter struct {
	file     *token.File
	source   []byte
	function string
	seen     map[string]int
	mutants  []Mutant
}

var boundaries = map[token.Token]token.Token{token.LSS: token.LEQ, token.LEQ: token.LSS, token.GTR: token.GEQ, token.GEQ: token.GTR}

func (p *planter) visit(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.BlockStmt:
		p.statements(node.List)
	case *ast.CaseClause:
		p.statements(node.Body)
	case *ast.CommClause:
		p.statements(node.Body)
	case *ast.IfStmt:
		if !p.onlyLogs(node) {
			p.plant(Flip, node.Cond, node.Cond, "!("+p.text(node.Cond, node.Cond)+")")
		}
	case *ast.CallExpr:
		p.shareCopy(node)
		return !p.logs(node) && p.text(node.Fun, node.Fun) != "make" // a capacity is a matter of speed
	case *ast.BinaryExpr:
		p.dropGuard(node)
		left, right := p.text(node.X, node.X), p.text(node.Y, node.Y)
		if other, ok := boundaries[node.Op]; ok {
			p.plant(Off, node, node, left+" "+other.String()+" "+right)
		} else if n, err := strconv.Atoi(right); err == nil {
			p.plant(Off, node, node, left+" "+node.Op.String()+" "+strconv.Itoa(n+1))
		}
	case *ast.IncDecStmt:
		p.plant(Off, node, node, p.text(node.X, node.X)+" "+node.Tok.String()[:1]+"= 2")
	}
	return true
}

func (p *planter) statements(list []ast.Stmt) {
	p.splitLocks(list)
	for i, statement := range list {
		p.skipWrite(statement)
		if call := callOf(statement); call != nil && !p.logs(call) {
			p.plant(Drop, statement, statement, "")
		}
		if i > 0 && p.isStep(statement) && p.isStep(list[i-1]) && (callOf(statement) != nil || callOf(list[i-1]) != nil) {
			p.plant(Swap, list[i-1], statement, p.text(statement, statement)+"\n"+p.text(list[i-1], list[i-1]))
		}
	}
}

func callOf(statement ast.Stmt) *ast.CallExpr {
	switch statement := statement.(type) {
	case *ast.ExprStmt:
		call, _ := statement.X.(*ast.CallExpr)
		return call
	case *ast.DeferStmt:
		return statement.Call
	case *ast.GoStmt:
		return statement.Call
	}
	return nil
}

// isStep is true of a statement that acts where it stands, and declares nothing.
func (p *planter) isStep(statement ast.Stmt) bool {
	switch statement := statement.(type) {
	case *ast.ExprStmt:
		return !p.logs(callOf(statement))
	case *ast.AssignStmt:
		return statement.Tok != token.DEFINE
	case *ast.IncDecStmt, *ast.SendStmt:
		return true
	}
	return false
}

var logCall = regexp.MustCompile(`(?i)log(ger)?(\(\))?\.(debug|info|warn|error|print|log)\w*$`)

func (p *planter) logs(call *ast.CallExpr) bool {
	return call != nil && logCall.MatchString(p.text(call.Fun, call.Fun))
}

func (p *planter) onlyLogs(branch *ast.IfStmt) bool {
	return branch.Else == nil && !slices.ContainsFunc(branch.Body.List, func(statement ast.Stmt) bool { return !p.logs(callOf(statement)) })
}

func (p *planter) text(first, last ast.Node) string {
	return string(p.source[p.file.Offset(first.Pos()):p.file.Offset(last.End())])
}

func (p *planter) plant(kind Kind, first, last ast.Node, replacement string) {
	const shown = 60
	old := p.text(first, last)
	code := []rune(strings.Join(strings.Fields(strings.ReplaceAll(old, "\n", "; ")), " "))
	id := fmt.Sprintf("%s %s: %s %s", p.file.Name(), p.function, kind, string(code[:min(len(code), shown)]))
	p.seen[id]++
	if p.seen[id] > 1 {
		id += fmt.Sprint(" #", p.seen[id])
	}
	p.mutants = append(p.mutants, Mutant{id, p.file.Name(), p.file.Line(first.Pos()), kind, old, replacement, p.source, p.file.Offset(first.Pos())})
}
