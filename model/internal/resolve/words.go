package resolve

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/config"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/modules"
)

// words lists texts in the order in which TLC interns them: the configuration's
// values; then the identifiers of each module, as it is parsed; then the string
// literals of each module, as it is analysed, which is after those that it uses.
func (r *resolver) words(cfg *config.Config) (words, modelValues []string) {
	seen, isModelValue := make(map[string]bool, 256), map[string]bool{}
	add := func(texts ...string) {
		for _, text := range texts {
			if !seen[text] {
				seen[text], words = true, append(words, text)
			}
		}
	}
	var addValues func(values ...*ir.Expr)
	addValues = func(values ...*ir.Expr) {
		for _, v := range values {
			if v.Op == ir.String || v.Op == ir.ModelValue {
				add(v.Text)
				isModelValue[v.Text] = isModelValue[v.Text] || v.Op == ir.ModelValue
			}
			add(v.Fields...)
			addValues(v.Args...)
		}
	}
	for _, a := range cfg.Assignments {
		if addValues(a.Args...); a.Value != nil {
			addValues(a.Value)
		}
	}
	modelValues = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !isModelValue[word] })

	// SANY parses all that is extended before the next module that is instantiated.
	parsed, waiting := map[string]bool{}, []string{r.root.name}
	var parse func(name string)
	parse = func(name string) {
		if parsed[name] {
			return
		}
		parsed[name] = true
		m := r.modules[name]
		identifiers, instances := modules.InTLC(name)
		if m != nil && m.from != builtIn {
			identifiers, instances = m.parsed.Identifiers, m.instantiates
		}
		add(identifiers...)
		waiting = append(waiting, instances...)
		if m != nil {
			for _, base := range m.extends {
				parse(base)
			}
		}
	}
	for i := 0; i < len(waiting); i++ {
		parse(waiting[i])
	}
	for _, m := range r.bound {
		add(m.parsed.Strings...)
	}
	return words, modelValues
}
