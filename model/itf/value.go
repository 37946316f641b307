package itf

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/tla"
)

// Value reads j as a TLA+ value. It returns the first of like that j matches. Failing
// that, it takes the examples as a guide to what is a set and what a model value;
// with no guide, an array is a sequence and a string is a string.
func (j JSON) Value(like ...tla.Value) tla.Value {
	if i := slices.IndexFunc(like, j.Matches); i >= 0 {
		return like[i]
	}
	// A few examples tell as much as many, and keep the time linear.
	like = like[:min(len(like), 32)]
	has := func(kind tla.Kind) bool {
		return slices.ContainsFunc(like, func(v tla.Value) bool { return v.Kind() == kind })
	}
	switch {
	case j.form == formString && has(tla.KindInt) && !has(tla.KindString) && speltScalar(j.text).Kind() == tla.KindInt:
		return speltScalar(j.text)
	case j.form == formString && has(tla.KindModelValue) && !has(tla.KindString):
		return tla.ModelValue(j.text)
	case j.form == formNull && len(like) > 0 && !has(tla.KindSet) && !has(tla.KindFunction):
		return tla.Symbolic("null")
	case j.form == formObject || j.form == formMap:
		return j.function(like)
	case j.form != formArray && j.form != formTuple && j.form != formSet && j.form != formNull:
		return j.exact(nil)
	}
	inner := gather(like, contents)
	items := make([]tla.Value, len(j.items))
	for i, item := range j.items {
		items[i] = item.Value(inner...)
	}
	if j.form == formSet || j.form != formTuple && has(tla.KindSet) {
		return tla.Set(items...)
	}
	if j.form == formArray && slices.ContainsFunc(like, countsFromZero) {
		pairs := make([]tla.Pair, len(items))
		for i, item := range items {
			pairs[i] = tla.Pair{Key: tla.Int(i), Value: item}
		}
		return tla.Function(pairs...)
	}
	return tla.Seq(items...)
}

func (j JSON) function(like []tla.Value) tla.Value {
	domain, images := gather(like, tla.Value.Members), gather(like, tla.Value.Items)
	pairs := make([]tla.Pair, len(j.items))
	for i := range pairs {
		name := j.key(i)
		key := name.Value(domain...)
		if scalar := speltScalar(name.text); j.form == formObject && len(domain) > 0 && scalar.Kind() == domain[0].Kind() {
			key = scalar
		}
		guides := gather(like, func(f tla.Value) []tla.Value { return []tla.Value{f.At(key)} })
		if guides = slices.DeleteFunc(guides, tla.Value.IsZero); len(guides) == 0 {
			guides = images
		}
		pairs[i] = tla.Pair{Key: key, Value: j.item(i).Value(guides...)}
	}
	return tla.Function(pairs...)
}

func gather(like []tla.Value, parts func(tla.Value) []tla.Value) (all []tla.Value) {
	for _, v := range like {
		some := parts(v)
		all = append(all, some[:min(len(some), 32)]...)
	}
	return all
}

// exact reads j as ITF defines it, but for the strings that name model values.
func (j JSON) exact(modelValues map[string]bool) tla.Value {
	items := make([]tla.Value, len(j.items))
	for i := range items {
		items[i] = j.item(i).exact(modelValues)
	}
	switch j.form {
	case formBool:
		return tla.Bool(j.number == 1)
	case formInt:
		return tla.Int(j.number)
	case formString:
		if modelValues[j.text] {
			return tla.ModelValue(j.text)
		}
		return tla.String(j.text)
	case formOpaque:
		if name, marked := strings.CutPrefix(j.text, modelValuePrefix); marked {
			return tla.ModelValue(name)
		}
		return tla.Symbolic(j.text)
	case formSet:
		return tla.Set(items...)
	case formNull, formArray, formTuple:
		return tla.Seq(items...)
	case formObject, formMap:
		pairs := make([]tla.Pair, len(items))
		for i := range pairs {
			pairs[i] = tla.Pair{Key: tla.String(j.items[i].name), Value: items[i]}
			if j.form == formMap {
				pairs[i].Key = j.key(i).exact(modelValues)
			}
		}
		return tla.Function(pairs...)
	default:
		return tla.Value{}
	}
}

// String writes j as compact JSON.
func (j JSON) String() string { return string(j.appendTo(nil)) }

func (j JSON) appendTo(out []byte) []byte {
	item := func(out []byte, i int) []byte { return j.item(i).appendTo(out) }
	key := func(out []byte, i int) []byte { return j.key(i).appendTo(out) }
	switch j.form {
	case formAbsent, formNull:
		return append(out, "null"...)
	case formBad:
		return append(out, "("+j.text+")"...)
	case formArray:
		return appendList(out, "[", "]", len(j.items), item)
	case formSet:
		return appendList(out, `{"#set":[`, "]}", len(j.items), item)
	case formTuple:
		return appendList(out, `{"#tup":[`, "]}", len(j.items), item)
	case formObject:
		return appendObject(out, len(j.items), key, item)
	case formMap:
		return appendMap(out, len(j.items), key, item)
	default:
		return AppendPlain(out, j.exact(nil))
	}
}
