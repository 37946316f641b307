// Package ir is a resolved TLA+ model. Names are pointers, and modules,
// instances, substitutions, labels and configuration overrides are gone.
// The evaluator sees nothing else.
package ir

import "github.com/lockstep/lockstep/model/internal/source"

// Program is a root module together with its configuration.
type Program struct {
	Module    string
	Variables []string
	// Constants are the root module's constants without parameters, as defined by the configuration.
	Constants []*Def
	// ModelValues lists model values in the order in which TLC would first meet them.
	ModelValues []string
	// Words lists identifiers and string literals in the order in which TLC
	// would first meet them. TLC sorts strings that way, and CHOOSE depends on it.
	Words []string
	// Files has the paths of the modules that are not built in, the root module's first.
	Files []string
	// Modules has the text of each module's file by the module's name, with those that are built in.
	Modules map[string]string
	// Notes say where a PlusCal algorithm and its stored translation disagree, and which is used.
	Notes []string

	Assumptions       []Named
	Spec, Init, Next  *Named // nil where the configuration names none
	Invariants        []Named
	Properties        []Named
	Constraints       []Named
	ActionConstraints []Named
	Postconditions    []Named
	Symmetry          *Named
	View              *Named
	Alias             *Named
	CheckDeadlock     bool

	// Lookup returns an operator that is visible in the root module. Its error
	// suggests the nearest name. It is safe for concurrent use.
	Lookup func(name string) (*Def, error)
	// NewPrompt starts a series of typed texts, in the scope of the root module.
	NewPrompt func() Prompt
	// Definitions names the operators that the root module sees, other than those of built-in modules.
	Definitions []string
	// Assigned is what the configuration puts in the place of each name.
	Assigned map[string]Assignment
}

// Assignment is what a configuration says of one name.
type Assignment struct {
	Text    string // such as "= 3" or "<- Other"
	IsValue bool   // and neither another definition nor a table
}

// Named is a formula that the configuration names, or an assumption.
type Named struct {
	Name string
	Expr *Expr
}

// Def is an operator definition: of a module, of a LET, or a LAMBDA.
// A module's definition has no free locals. That of a LET or LAMBDA may use
// the locals around it; LET itself has no node, as calls point to the Def.
// Recursion, of operators and functions alike, is a cycle through Call nodes.
type Def struct {
	Name   string // as written, without an instance's prefix
	Span   source.Span
	Params []*Local
	// Outer counts the leading Params that belong to parameterised instances.
	Outer int
	Body  *Expr
	// Nested is set for LET definitions, LAMBDAs and the definitions that stand
	// for a WITH substitution. They never name an action.
	Nested bool
	// Entry is set for a LET's own definitions without parameters. The LET binds it, and it stands for one copy of the LET.
	Entry *Local
	// Lasting is set for a module's definitions and for WITH substitutions, unless their instance is in a LET.
	// The others, such as the subexpression that Def!2 names, are made anew wherever they are used.
	Lasting bool
	// IsFunction is set for f[x \in S] == e.
	IsFunction bool
	// StandsForConstant is set for the WITH substitution of a constant that has no parameters.
	StandsForConstant bool
	// Key tells a module's definition from the others, and from its copies in other instances. It is the same in every run.
	Key uint64
	// Maps is set if the definition is what a variable of this instance stands for.
	// A variable that only renames another has no definition.
	Maps *Instance
}

// Instance identifies one instantiation of a module, for ENABLED to know whose variables it ranges over.
type Instance struct{ Parent *Instance }

// IsIn reports whether in is outer, or stands in it. A nil Instance is in none.
func (in *Instance) IsIn(outer *Instance) bool {
	for ; in != nil; in = in.Parent {
		if in == outer {
			return true
		}
	}
	return false
}

// Local is a parameter, a bound variable, or the @ of one EXCEPT clause.
type Local struct {
	Name  string
	Arity int // above 0 for a parameter that is an operator
}

// Bound binds locals to a member of a set. `x, y \in S` is two bounds that share S.
type Bound struct {
	Locals []*Local // one, unless Tuple
	Tuple  bool     // <<x, y>> \in S
	Set    *Expr    // nil if unbounded
}

// Update is one clause of EXCEPT: ![Path[0]][Path[1]] = Value.
// A field is a String in the path, and ![a, b] is a Tuple.
type Update struct {
	Path  []*Expr
	At    *Local
	Value *Expr
}

// Expr is an expression. Op says which other fields it uses. Nodes may be shared.
type Expr struct {
	Op      Op
	Span    source.Span
	Args    []*Expr
	Int     int64
	Text    string
	Local   *Local
	Def     *Def
	Bounds  []Bound
	Fields  []string
	Updates []Update
	Within  *Instance // where the text stands; nil in the root module
	Enters  *Instance // of a Call: the copy of an instance that serves this call alone, if it has one
	Lets    []*Def    // the definitions without parameters of the LETs whose body this is, in order
}

// Operands yields the expressions that x is made of: its sets, its clauses and its Args.
func (x *Expr) Operands(yield func(*Expr) bool) {
	var operands []*Expr
	for _, bound := range x.Bounds {
		if bound.Set != nil {
			operands = append(operands, bound.Set)
		}
	}
	for _, update := range x.Updates {
		operands = append(append(operands, update.Path...), update.Value)
	}
	for _, operand := range append(operands, x.Args...) {
		if !yield(operand) {
			return
		}
	}
}

// Op is the form of an expression.
type Op uint8

// The forms. Args holds the operands in the order of the text unless stated.
const (
	Invalid    Op = iota // Text says why evaluating this is an error (a real number, \AA, -+->)
	Bool                 // Int is 0 or 1
	Int                  // Int
	String               // Text
	ModelValue           // Text
	Variable             // Int indexes Program.Variables
	LocalRef             // Local, of arity 0
	Call                 // Def(Args)
	CallLocal            // Local(Args), for an operator parameter
	Operator             // Def, or Local of arity above 0, passed as an argument; a built-in is wrapped in a Def
	Native               // a built-in operator of a module: Text is "Module!Name", as "Naturals!+" or "Sequences!Len"
	Not                  // also for # and \notin
	And                  // any number of Args
	Or                   // any number of Args
	Implies
	Equiv
	Equal
	In
	Subseteq
	Union      // \cup
	Intersect  // \cap
	Difference // \
	Powerset   // SUBSET
	BigUnion   // UNION
	Domain
	Product     // \X, with two or more Args
	Booleans    // BOOLEAN
	Strings     // STRING
	If          // condition, then, else
	Case        // guard, value, guard, value, ... and, if their number is odd, OTHER's value
	Forall      // Bounds : Args[0]
	Exists      // Bounds : Args[0]
	Choose      // Bounds[0] : Args[0]
	SetOf       // {Args}
	Filter      // {Bounds[0] : Args[0]}
	Map         // {Args[0] : Bounds}
	Tuple       // <<Args>>
	Record      // [Fields |-> Args]
	RecordSet   // [Fields : Args]
	Function    // [Bounds |-> Args[0]]; `f[x \in S] == e` is a Def with this Body
	FunctionSet // [Args[0] -> Args[1]]
	Apply       // Args[0][Args[1]]; r.f has a String, f[a, b] a Tuple
	Except      // [Args[0] EXCEPT Updates]
	Prime
	Unchanged
	Enabled
	BoxAction   // [Args[0]]_Args[1]
	AngleAction // <<Args[0]>>_Args[1]
	Compose     // \cdot
	Always
	Eventually
	LeadsTo
	WeakFair   // WF_Args[1](Args[0])
	StrongFair // SF_Args[1](Args[0])
)

// Prompt resolves one typed text. For definitions, which it keeps for later texts, it returns nil.
type Prompt func(text *source.File) (expression *Def, readsState bool, err error)
