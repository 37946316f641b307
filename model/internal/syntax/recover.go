package syntax

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/internal/source"
)

// After a fault, the parser of a module goes on at the next item of the same bulleted list, or else at the next
// statement that starts a line. Both rest on layout, which a mistake seldom disturbs, and not on brackets, which
// it often does. What it skips is noted in the Module, so that names declared there are not reported as unknown.

const brokenText = "a formula with a mistake in it"

// Broken returns what stands for an expression that has a fault.
func Broken(at source.Span) *Expr {
	return &Expr{Kind: Unsupported, Name: Name{Text: brokenText}, Span: at}
}

// IsBroken reports whether e came from Broken.
func (e *Expr) IsBroken() bool { return e.Kind == Unsupported && e.Name.Text == brokenText }

// Attempt runs work, and returns the *source.Error that it panics with, if any.
func Attempt(work func()) (fault *source.Error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *source.Error:
			fault = cause
		default:
			panic(cause)
		}
	}()
	work()
	return nil
}

// statement is the state of parsing one statement of a module.
type statement struct {
	column int32
	// expectsDefinition is set while the next definition is the statement itself, and not one in it.
	expectsDefinition bool
	// defining is set once the left side of a definition has been read.
	defining *Definition
	// doubted is set after a slip that may have been something else, so that a fault may only be its echo.
	doubted bool
}

// slip reports a fault that the parser can read past, if it is one that goes on after faults.
func (p *parser) slip(fault *source.Error) {
	if p.faults == nil {
		panic(fault)
	}
	p.faults.Add(fault)
}

func (p *parser) note(fault *source.Error) {
	if !p.current.doubted {
		p.faults.Add(fault)
	}
}

// startsLine reports whether only space and comments stand before the next token on its line.
func (p *parser) startsLine() bool {
	at := p.peek(0).Span
	return p.at == 0 || strings.ContainsAny(at.File.Text[p.tokens[p.at-1].Span.End:at.Start], "\r\n")
}

// isOutdented reports whether the next token starts a line, no further right than the present statement did.
func (p *parser) isOutdented() bool { return p.peek(0).column <= p.current.column && p.startsLine() }

var statementKeywords = strings.Fields("VARIABLE CONSTANT RECURSIVE ASSUME AXIOM THEOREM USE HIDE EXTENDS LOCAL INSTANCE " + rule + " " + footer)

func (p *parser) atStatement() bool {
	t := p.peek(0)
	return t.Kind == EndToken || slices.ContainsFunc(statementKeywords, t.Is) || p.atDefinition()
}

// refuseDefinition keeps a statement that lacks its end from taking the next one's name for it.
func (p *parser) refuseDefinition(wanted string) {
	if p.isOutdented() && p.atDefinition() {
		panic(source.Errorf(p.peek(0).Span, "expected %s, found the start of another definition", wanted))
	}
}

// endStatement refuses what follows a statement, unless it can start another or is laid out as if it did.
func (p *parser) endStatement() {
	if p.atStatement() || p.peek(0).Kind == WordToken && p.isOutdented() {
		return
	}
	if p.current.defining == nil {
		panic(p.expected("a definition or a declaration"))
	}
	panic(p.expected("an operator or the end of the definition of " + p.current.defining.Name.Text))
}

// parseStatement parses a statement of m. After a fault, it keeps what can be told of the statement.
func (p *parser) parseStatement(m *Module, parse func() Unit) {
	start, depth, outer := p.at, p.depth, p.current
	p.current = statement{column: p.peek(0).column}
	defer func() { p.current = outer }()
	var unit Unit
	fault := Attempt(func() {
		unit = parse()
		p.endStatement()
	})
	if fault != nil {
		p.note(fault)
		p.depth = depth
		p.fence = 0
		p.at = max(p.at, start+1)
		unit = p.skipStatement(m, start)
		p.lostTheEnd = p.peek(0).Kind == EndToken
	}
	if unit != nil {
		m.Units = append(m.Units, unit)
	}
}

// skipStatement moves on to the next statement, and returns the definition that the one from start was, if that is known.
func (p *parser) skipStatement(m *Module, start int) Unit {
	d := p.current.defining
	isOnlyBody := d != nil
	for {
		t := p.peek(0)
		if t.Kind == EndToken || t.Is(footer) || p.isOutdented() && p.atStatement() {
			break
		}
		isOnlyBody = isOnlyBody && !slices.ContainsFunc(statementKeywords, t.Is)
		if p.peek(1).Is("==") || p.startsLine() && p.atDefinition() {
			m.Doubtful = append(m.Doubtful, t.Text, p.peek(1).Text)
		}
		p.next()
	}
	if !isOnlyBody {
		m.passOver(p.tokens[start:p.at])
	}
	if d == nil {
		return nil
	}
	d.Span = p.since(p.tokens[start].Span)
	d.Body = Broken(d.Span)
	return d
}

// passOver notes what some tokens might have declared.
func (m *Module) passOver(tokens []Token) {
	for i := range tokens {
		t := &tokens[i]
		m.Doubtful = append(m.Doubtful, t.Text)
		isNamed := i > 0 && tokens[i-1].Is("==")
		// A misspelt keyword is a word.
		m.Incomplete = m.Incomplete || strings.HasPrefix(strings.ToUpper(t.Text), "EXTEN") || t.Is("MODULE") ||
			strings.EqualFold(t.Text, "INSTANCE") && !isNamed
	}
}

// item parses what follows a bullet. After a fault inside it, the list goes on if it has another item.
func (p *parser) item(bullet *Token) (e *Expr) {
	if p.faults == nil {
		return p.expr()
	}
	depth := p.depth
	fault := Attempt(func() { e = p.expr() })
	if fault == nil {
		return e
	}
	next := p.at
	for p.tokens[next].column > bullet.column {
		next++
	}
	// A fault at the item's very end may come from a bullet that is out of line, or a bracket that closes later.
	if next == p.at || !p.tokens[next].Is(bullet.Text) || p.tokens[next].column != bullet.column {
		panic(fault)
	}
	p.note(fault)
	p.at = next
	p.depth = depth
	p.fence = bullet.column
	return Broken(p.since(bullet.Span))
}
