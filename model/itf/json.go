package itf

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"
)

type form uint8

const (
	formAbsent form = iota
	formNull
	formBool
	formInt
	formString
	formArray
	formObject
	formSet    // {"#set": [...]}
	formTuple  // {"#tup": [...]}
	formMap    // {"#map": [[key, value], ...]}
	formOpaque // {"#unserializable": "..."}
	formBad    // JSON that stands for no TLA+ value; text says why
)

// JSON is a value in ITF or plain JSON, not yet read as a TLA+ value: whether
// ["a"] is a set or a sequence, of strings or of model values, depends on what
// the spec has in its place. It is immutable. The zero JSON is an absent value.
type JSON struct {
	form   form
	number int64
	text   string
	name   string // as a field of an object
	items  []JSON // of a map, its [key, value] pairs
}

var parsers fastjson.ParserPool

// Parse reads one JSON value, nested at most 300 deep. Use Check before reading it as a TLA+ value.
func Parse(data []byte) (JSON, error) {
	parser := parsers.Get()
	defer parsers.Put(parser)
	tree, err := parser.ParseBytes(data)
	if err != nil || fastjson.ValidateBytes(data) != nil {
		return JSON{}, syntaxError(data)
	}
	return convert(tree)
}

// syntaxError asks the standard parser, which explains itself better than the fast one.
func syntaxError(data []byte) error {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
	if !ok {
		return fmt.Errorf("JSON is nested deeper than the limit of %d", fastjson.MaxDepth)
	}
	if strings.HasPrefix(syntax.Error(), "unexpected end") {
		return errors.New("JSON ends too early: it is cut short or empty")
	}
	before := string(data[:syntax.Offset-1])
	place := fmt.Sprintf("column %d", len(before)-strings.LastIndexByte(before, '\n'))
	if breaks := strings.Count(before, "\n"); breaks > 0 {
		place = fmt.Sprintf("line %d, %s", breaks+1, place)
	}
	return fmt.Errorf("not JSON at %s: %w", place, syntax)
}

func convert(tree *fastjson.Value) (JSON, error) {
	switch tree.Type() {
	case fastjson.TypeNull:
		return JSON{form: formNull}, nil
	case fastjson.TypeTrue:
		return JSON{form: formBool, number: 1}, nil
	case fastjson.TypeFalse:
		return JSON{form: formBool}, nil
	case fastjson.TypeString:
		return JSON{form: formString, text: string(tree.GetStringBytes())}, nil
	case fastjson.TypeNumber:
		return convertNumber(tree), nil
	case fastjson.TypeArray:
		children := tree.GetArray()
		array := JSON{form: formArray, items: make([]JSON, len(children))}
		for i, child := range children {
			var err error
			if array.items[i], err = convert(child); err != nil {
				return JSON{}, err
			}
		}
		return array, nil
	default:
		return convertObject(tree.GetObject())
	}
}

func convertNumber(tree *fastjson.Value) JSON {
	if n, err := tree.Int64(); err == nil {
		return JSON{form: formInt, number: n}
	}
	// Some languages write every number as a float.
	if f, err := tree.Float64(); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return JSON{form: formInt, number: int64(f)}
	}
	return JSON{form: formBad, text: tree.String() + " is not a 64-bit integer"}
}

func convertObject(tree *fastjson.Object) (JSON, error) {
	n := tree.Len()
	object := JSON{form: formObject, items: make([]JSON, 0, n)}
	var err error
	tree.Visit(func(key []byte, child *fastjson.Value) {
		if err == nil {
			var item JSON
			item, err = convert(child)
			item.name = string(key)
			object.items = append(object.items, item)
		}
	})
	if err != nil {
		return JSON{}, err
	}
	if key, found := repeatedKey(object.items); found {
		return JSON{}, fmt.Errorf("an object has the key %q twice", key)
	}
	if n == 1 && strings.HasPrefix(object.items[0].name, "#") {
		return tagged(object), nil
	}
	return object, nil
}

func repeatedKey(fields []JSON) (string, bool) {
	var few [16]string
	names := few[:0]
	for i := range fields {
		names = append(names, fields[i].name)
	}
	slices.Sort(names)
	for i := 1; i < len(names); i++ {
		if names[i] == names[i-1] {
			return names[i], true
		}
	}
	return "", false
}

// tagged reads ITF's special objects.
func tagged(object JSON) JSON {
	tag, body := object.items[0].name, object.items[0]
	bad := func(want string) JSON { return JSON{form: formBad, text: tag + " needs " + want} }
	switch tag {
	case "#bigint":
		n, err := strconv.ParseInt(body.text, 10, 64)
		if err != nil {
			return bad("a 64-bit integer in quotes")
		}
		return JSON{form: formInt, number: n}
	case "#unserializable":
		if body.form != formString {
			return bad("a string")
		}
		return JSON{form: formOpaque, text: body.text}
	case "#set", "#tup":
		if body.form != formArray {
			return bad("an array")
		}
		if tag == "#set" {
			return JSON{form: formSet, items: body.items}
		}
		return JSON{form: formTuple, items: body.items}
	case "#map":
		notPair := func(pair JSON) bool { return pair.form != formArray || len(pair.items) != 2 }
		if body.form != formArray || slices.ContainsFunc(body.items, notPair) {
			return bad("an array of [key, value] pairs")
		}
		return JSON{form: formMap, items: body.items}
	}
	return object
}

// Check reports a part of j that no TLA+ value could match, such as 1.5.
func (j JSON) Check() error {
	if j.form == formBad {
		return errors.New(j.text)
	}
	for i := range j.items {
		if err := j.items[i].Check(); err != nil {
			return err
		}
	}
	return nil
}

// IsZero reports whether j is absent.
func (j JSON) IsZero() bool { return j.form == formAbsent }

// IsNull reports whether j is absent or null.
func (j JSON) IsNull() bool { return j.form <= formNull }

// IsObject reports whether j is an object, other than ITF's tagged ones.
func (j JSON) IsObject() bool { return j.form == formObject }

// Text returns j if it is a string.
func (j JSON) Text() (string, bool) {
	if j.form != formString {
		return "", false
	}
	return j.text, true
}

// Int returns j if it is an integer.
func (j JSON) Int() (int, bool) { return int(j.number), j.form == formInt }

// Items returns j if it is an array. Do not modify the slice.
func (j JSON) Items() ([]JSON, bool) {
	if j.form != formArray {
		return nil, false
	}
	return j.items, true
}

// Fields yields an object's fields in the order written.
func (j JSON) Fields() iter.Seq2[string, JSON] {
	return func(yield func(string, JSON) bool) {
		for i := 0; j.form == formObject && i < len(j.items); i++ {
			if !yield(j.items[i].name, j.items[i]) {
				return
			}
		}
	}
}

// Field returns an object's field, or the zero JSON.
func (j JSON) Field(name string) JSON {
	for i := 0; j.form == formObject && i < len(j.items); i++ {
		if j.items[i].name == name {
			return j.items[i]
		}
	}
	return JSON{}
}

// Len returns the number of items or fields.
func (j JSON) Len() int { return len(j.items) }

// key returns the i-th key of an object or a map.
func (j *JSON) key(i int) JSON {
	if j.form == formMap {
		return j.items[i].items[0]
	}
	return JSON{form: formString, text: j.items[i].name}
}

// item returns the i-th item, or what the i-th key stands for.
func (j *JSON) item(i int) *JSON {
	if j.form == formMap {
		return &j.items[i].items[1]
	}
	return &j.items[i]
}
