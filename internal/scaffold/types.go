package scaffold

import (
	"fmt"
	"go/token"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/tla"
)

// anyValue holds whatever no plainer type does.
const anyValue = "tla.Value"

var scalarTypes = map[tla.Kind]string{tla.KindBool: "bool", tla.KindInt: "int", tla.KindString: "string", tla.KindModelValue: "tla.Name"}

var fieldName = regexp.MustCompile(`^\w+$`)

// typist chooses Go types for TLA+ values.
type typist struct {
	// domains are the constants that are sets. A function on one of them is a map, even if its keys are strings.
	domains []tla.Value
}

// typeOf returns a type that tla.Unmarshal can fill from each of some values.
func (t typist) typeOf(values []tla.Value) string {
	if len(values) == 0 {
		return anyValue
	}
	kind := values[0].Kind()
	switch {
	case !lists.All(values, func(v tla.Value) bool { return v.Kind() == kind }):
		return anyValue
	case scalarTypes[kind] != "":
		return scalarTypes[kind]
	case kind == tla.KindSet:
		return "tla.SetOf[" + t.typeOf(slices.Concat(lists.Map(values, tla.Value.Members)...)) + "]"
	case kind == tla.KindFunction:
		return t.functionType(values)
	}
	return anyValue
}

func (t typist) functionType(functions []tla.Value) string {
	var keys, results []tla.Value
	for _, function := range functions {
		for key, result := range function.Pairs() {
			keys = append(keys, key)
			results = append(results, result)
		}
	}
	if len(keys) == 0 {
		return anyValue
	}
	if lists.All(functions, tla.Value.IsSeq) {
		return "[]" + t.typeOf(results)
	}
	domain := tla.Set(keys...)
	keyType := t.typeOf(domain.Members())
	switch {
	case t.areFields(domain.Members()):
		return t.recordType(functions, domain)
	case keyType == scalarTypes[keys[0].Kind()]:
		return "map[" + keyType + "]" + t.typeOf(results)
	}
	return anyValue // its keys could not be those of a map
}

// areFields reports whether a function's keys are those of a record: plain words that are not all from one constant.
func (t typist) areFields(keys []tla.Value) bool {
	isWord := func(key tla.Value) bool { return key.Kind() == tla.KindString && fieldName.MatchString(key.Text()) }
	hasThem := func(constant tla.Value) bool { return lists.All(keys, constant.Has) }
	return lists.All(keys, isWord) && !slices.ContainsFunc(t.domains, hasThem)
}

// recordType gives up on records of several kinds, as a struct could not tell a missing field from a zero.
func (t typist) recordType(records []tla.Value, fields tla.Value) string {
	if slices.ContainsFunc(records, func(record tla.Value) bool { return record.Len() != fields.Len() }) {
		return anyValue
	}
	return t.structOf(lists.Map(fields.Members(), tla.Value.Text), func(name string) []tla.Value {
		return lists.Map(records, func(record tla.Value) tla.Value { return record.Field(name) })
	})
}

// structOf returns a struct with a tagged field for each name.
func (t typist) structOf(names []string, valuesOf func(name string) []tla.Value) string {
	if len(names) == 0 {
		return "struct{}"
	}
	var fields []string
	for i, field := range goNames(names) {
		fields = append(fields, fmt.Sprintf("%s %s `tla:%q`\n", field, t.typeOf(valuesOf(names[i])), names[i]))
	}
	return "struct {\n" + strings.Join(fields, "") + "}"
}

// goNames returns a different exported identifier for each name.
func goNames(names []string) (identifiers []string) {
	for _, name := range names {
		identifier := goName(name)
		for slices.Contains(identifiers, identifier) {
			identifier += "_"
		}
		identifiers = append(identifiers, identifier)
	}
	return identifiers
}

// goName turns voted_for, votedFor and voted-for into VotedFor.
func goName(name string) (identifier string) {
	for _, part := range strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		letters := []rune(part)
		identifier += string(unicode.ToUpper(letters[0])) + string(letters[1:])
	}
	if !token.IsExported(identifier) {
		return "X" + identifier
	}
	return identifier
}
