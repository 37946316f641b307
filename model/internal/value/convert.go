package value

import (
	"strings"

	"github.com/lockstep/lockstep/model/tla"
)

// Import interns a value.
func (h *Heap) Import(v tla.Value) ID {
	mark := h.Mark()
	switch v.Kind() {
	case tla.KindBool:
		return Bool(v.Bool())
	case tla.KindInt:
		return h.Int(int64(v.Int()))
	case tla.KindString:
		return h.String(v.Text())
	case tla.KindModelValue:
		if isDecimalName(v.Text()) {
			return h.Decimal(v.Text())
		}
		return h.ModelValue(v.Text())
	case tla.KindSet:
		for _, member := range v.Members() {
			h.Push(h.Import(member))
		}
		return h.PopSet(mark)
	case tla.KindFunction:
		switch {
		case v.IsSeq() && v.Len() > h.flatItems:
			return h.importLog(v.Items())
		case v.IsSeq():
			return h.importItems(v.Items())
		}
		for key, result := range v.Pairs() {
			h.Push(h.Import(key))
			h.Push(h.Import(result))
		}
		return h.PopPairs(mark)
	}
	Failf("%s (%s) cannot be part of a state", v, v.Kind())
	return None
}

func (h *Heap) importItems(items []tla.Value) ID {
	mark := h.Mark()
	for _, item := range items {
		h.Push(h.Import(item))
	}
	return h.PopTuple(mark)
}

// Export returns a value as a tree. If known is not nil, it remembers the trees of parts for later calls.
func (h *Heap) Export(id ID, known map[ID]tla.Value) tla.Value {
	switch {
	case id == None:
		return tla.Value{}
	case id.IsModelValue():
		return tla.ModelValue(h.text(id))
	case id.IsString():
		return tla.String(h.text(id))
	case h.Kind(id) == KindBool:
		return tla.Bool(id == True)
	case h.Kind(id) == KindInt:
		return tla.Int(h.AsInt(id))
	case h.Kind(id) == KindDecimal:
		return tla.ModelValue(h.decimalText(id))
	case id.isBoxed():
		return tla.Symbolic(h.describe(id))
	}
	v, found := known[id]
	switch {
	case found:
		return v
	case h.IsLong(id) && h.IsSequence(id):
		v = h.exportLog(id, known)
	default:
		v = h.exportParts(id, known)
	}
	if known != nil {
		known[id] = v
	}
	return v
}

func (h *Heap) exportParts(id ID, known map[ID]tla.Value) tla.Value {
	domain, items := h.Shape(id)
	parts := make([]tla.Value, len(items))
	for i, item := range items {
		parts[i] = h.Export(item, known)
	}
	if id.IsListed() {
		return tla.Set(parts...)
	}
	if domain == None {
		return tla.Seq(parts...)
	}
	pairs := make([]tla.Pair, len(items))
	for i, key := range h.Items(domain) {
		pairs[i] = tla.Pair{Key: h.Export(key, known), Value: parts[i]}
	}
	return tla.Function(pairs...)
}

// Show writes a value for an error message, cut short if it is long.
func (h *Heap) Show(id ID) string {
	const longest = 300
	if h.IsEnvironment(id) {
		return "IOEnv"
	}
	text := []rune(h.Export(id, map[ID]tla.Value{}).String())
	if len(text) > longest {
		return string(text[:longest]) + " ..."
	}
	return string(text)
}

// In these patterns each $ stands for the next part.
var patterns = map[form]string{
	formRange: "$..$", formNat: "Nat", formIntegers: "Int", formStrings: "STRING", formAny: "Any",
	formSequences: "Seq($)", formPowerset: "SUBSET $", formFunctions: "[$ -> $]", formUnion: `($ \cup $)`,
	formIntersect: `($ \cap $)`, formDifference: `($ \ $)`, formFilter: `{x \in $ : ...}`,
	formRule: `[x \in $ |-> ...]`, formChangedRule: "[$ EXCEPT ![$] = $]",
}

func (h *Heap) describe(set ID) string {
	parts := h.Items(set)
	if h.form(set) == formProduct {
		return h.describeProduct(parts[0], parts[1:])
	}
	pieces := strings.Split(patterns[h.form(set)], "$")
	for i := 1; i < len(pieces); i++ {
		pieces[i] = h.Show(parts[i-1]) + pieces[i]
	}
	return strings.Join(pieces, "")
}

func (h *Heap) describeProduct(fields ID, factors []ID) string {
	texts := make([]string, len(factors))
	for i, factor := range factors {
		if texts[i] = h.Show(factor); fields != None {
			texts[i] = h.text(h.Items(fields)[i]) + " : " + texts[i]
		}
	}
	if fields == None {
		return "(" + strings.Join(texts, ` \X `) + ")"
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// SetEnvironment keeps the process's environment, which may hold secrets, out of error messages.
func (s *Store) SetEnvironment(record ID) { s.environment.Store(uint32(record)) }

// IsEnvironment reports whether id is what SetEnvironment was given.
func (s *Store) IsEnvironment(id ID) bool { return id == ID(s.environment.Load()) && id != None }
