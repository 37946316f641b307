// Package syntax scans and parses TLA+ modules. Proofs are parsed and dropped.
package syntax

import "github.com/lockstep/lockstep/model/internal/source"

// Name is an identifier, or an operator in its canonical spelling.
type Name struct {
	Text string
	Span source.Span
}

// Module is a parsed module.
type Module struct {
	Name    Name
	Extends []Name
	Units   []Unit
	// Identifiers and Strings are in the order of the text, with repeats.
	// Those of nested modules are listed in the outermost one.
	Identifiers, Strings []string
	// Dropped has the text that is in no unit: proofs, USE, HIDE and lines of dashes. It too is listed in the outermost module.
	Dropped []source.Span

	// Doubtful has the names that may be declared in what could not be parsed.
	Doubtful []string
	// Incomplete is set if that may have brought in another module's names.
	Incomplete bool
}

// Unit is one statement of a module or a LET: a *Declaration, *Definition, *Instance, *Fact or *Module.
type Unit interface{ unit() }

func (*Declaration) unit() {}
func (*Definition) unit()  {}
func (*Instance) unit()    {}
func (*Fact) unit()        {}
func (*Module) unit()      {}

// Declaration is a CONSTANT, VARIABLE or RECURSIVE statement.
type Declaration struct {
	Keyword string
	Names   []Param
}

// Param is a declared name, such as x or F(_, _).
type Param struct {
	Name
	Arity int
}

// Definition defines an operator or a function.
type Definition struct {
	Name   Name
	Span   source.Span
	Params []Param
	Body   *Expr
	// IsFunction marks f[x \in S] == e. Body is then a Function that may use f.
	IsFunction bool
	Local      bool
}

// Instance is INSTANCE Module WITH ..., whose Name is empty unless it is the body of a definition.
type Instance struct {
	Name   Name
	Params []Param
	Module Name
	With   []Substitution
	Local  bool
}

// Substitution is one item of WITH.
type Substitution struct {
	Name  Name
	Value *Expr
}

// Fact is an assumption, an axiom or a theorem. Its Name may be empty.
type Fact struct {
	Name       Name
	Body       *Expr
	Assumption bool
}

// Bound is `x, y \in Set`, or `<<x, y>> \in Set` if Tuple. Set is nil if unbounded.
type Bound struct {
	Names []Name
	Tuple bool
	Set   *Expr
}

// Update is one clause of EXCEPT.
type Update struct {
	Path  []*Expr
	Value *Expr
}

// Selector follows a "!". Its text is a name, a number, "<<", ">>", ":" or "@", or is empty in !(a, b).
type Selector struct {
	Name
	Args []*Expr
}

// Expr is an expression. Kind says which other fields it uses.
type Expr struct {
	Kind      Kind
	Span      source.Span
	Name      Name
	Int       int64
	Args      []*Expr
	Selectors []Selector
	Bounds    []Bound
	Fields    []Name
	Updates   []Update
	Units     []Unit

	parenthesised bool
	height        int32
}

// IsName reports whether e is a name and nothing more.
func (e *Expr) IsName() bool { return e.Kind == Use && len(e.Args) == 0 && len(e.Selectors) == 0 }

// Kind is the form of an expression.
type Kind uint8

// The forms. Args holds the operands in the order of the text unless stated.
const (
	Use         Kind = iota // Name(Args)!Selectors; also every prefix, infix and postfix operator, and @
	Number                  // Int
	String                  // Name.Text
	Unsupported             // has no value that a checker can compute; Name.Text says what it is
	Conjunction             // a bulleted list
	Disjunction             // a bulleted list
	Product                 // \X
	If                      // condition, then, else
	Case                    // guard, value, ... and, if their number is odd, OTHER's value
	Let                     // Units IN Args[0]
	Lambda                  // Bounds[0].Names : Args[0]
	Label                   // Name(Args[1:]) :: Args[0]
	Forall                  // Bounds : Args[0]
	Exists                  // Bounds : Args[0]
	Hide                    // \AA or \EE, as Name says
	Choose                  // Bounds[0] : Args[0]
	SetOf                   // {Args}
	Filter                  // {Bounds[0] : Args[0]}
	Map                     // {Args[0] : Bounds}
	Tuple                   // <<Args>>
	Record                  // [Fields |-> Args]
	RecordSet               // [Fields : Args]
	Function                // [Bounds |-> Args[0]]
	FunctionSet             // [Args[0] -> Args[1]]
	Apply                   // Args[0][Args[1]]; r.f has a String, f[a, b] a Tuple
	Except                  // [Args[0] EXCEPT Updates]
	BoxAction               // [Args[0]]_Args[1]
	AngleAction             // <<Args[0]>>_Args[1]
	WeakFair                // WF_Args[1](Args[0])
	StrongFair              // SF_Args[1](Args[0])
)
