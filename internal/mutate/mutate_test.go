package mutate

import (
	"go/parser"
	"go/token"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const sample = `package p

func f(n int) {
	lock()
	n++
	if n < limit-1 {
		s.log.Debug("n", n+1)
		lock()
	}
	if failed {
		log.Printf("failed")
	}
	_ = make([]int, n+1)
}
`

func all(t *testing.T, source string) []Mutant {
	mutants, err := All("p.go", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return mutants
}

func TestEachKindIsPlantedAndLoggingIsNot(t *testing.T) {
	var got []string
	for _, m := range all(t, sample) {
		got = append(got, strings.TrimPrefix(m.ID, "p.go f: ")+" => "+m.New)
		if _, err := parser.ParseFile(token.NewFileSet(), "", m.Source(), 0); err != nil || string(m.Source()) == sample {
			t.Errorf("%s: %v in:\n%s", m.ID, err, m.Source())
		}
	}
	want := []string{
		"drop lock() => ", "swap lock(); n++ => n++\nlock()", "off-by-one n++ => n += 2", "flip n < limit-1 => !(n < limit-1)",
		"off-by-one n < limit-1 => n <= limit-1", "off-by-one limit-1 => limit - 2", "drop lock() #2 => ",
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
	if len(all(t, strings.Replace(sample, "package p", "package main", 1))) > 0 {
		t.Error("a command got bugs")
	}
}

const store = `package p

func (s *store) add(key string, values []int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, known := s.rows[key]
	if known || s.closed {
		return false
	}
	s.rows[key] = slices.Clone(values)
	local := 0
	local = 1
	return true
}

func (s *store) get(key string) (n int) {
	s.mu.RLock()
	if s.closed {
		n = -1
	}
	n += len(s.rows)
	s.mu.RUnlock()
	if n > 0 {
		return
	}
	return n
}
`

func TestRealisticKindsArePlanted(t *testing.T) {
	var got []string
	for _, m := range all(t, store) {
		if slices.Contains([]Kind{Split, Skip, Unguard, Clone}, m.Kind) {
			got = append(got, strings.TrimPrefix(m.ID, "p.go ")+" => "+m.New)
		}
		if _, err := parser.ParseFile(token.NewFileSet(), "", m.Source(), 0); err != nil {
			t.Errorf("%s: %v in:\n%s", m.ID, err, m.Source())
		}
	}
	want := []string{
		"add: split-lock s.rows[key] = slices.Clone(values) => s.mu.Unlock()\ns.mu.Lock()\ns.rows[key] = slices.Clone(values)",
		"add: skipped-write s.rows[key] = slices.Clone(values) => if false {\ns.rows[key] = slices.Clone(values)\n}",
		"add: dropped-guard s.closed => false && (s.closed)",
		"add: dropped-guard known => false && (known)",
		"add: shared-copy slices.Clone(values) => values",
		"get: split-lock n += len(s.rows) => s.mu.RUnlock()\ns.mu.RLock()\nn += len(s.rows)",
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func TestTheOrderDependsOnlyOnTheSeed(t *testing.T) {
	mutants, firsts := all(t, sample), map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		one, other := Shuffle(mutants, seed), Shuffle(rapid.Permutation(mutants).Draw(t, "order"), seed)
		if len(one) != len(mutants) || !slices.EqualFunc(one, other, func(a, b Mutant) bool { return a.ID == b.ID }) {
			t.Fatal(one, other)
		}
		firsts[one[0].ID] = true
	})
	if len(firsts) < 2 {
		t.Error("the seed does not matter")
	}
}
