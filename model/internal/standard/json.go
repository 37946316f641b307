package standard

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"strconv"

	"github.com/lockstep/lockstep/model/internal/value"
)

func jsonOperators() map[string]Operator {
	toJSON := pure("0", func(c *Call, a Operands) value.ID { return c.String(string(c.appendJSON(nil, a[0]))) })
	return map[string]Operator{
		"Json!ToJson":      toJSON,
		"Json!ToJsonArray": toJSON,
		"Json!ToJsonObject": pure("0", func(c *Call, a Operands) value.ID {
			key := c.Members(c.Domain(a[0]))
			if c.IsSequence(a[0]) { // as in TLC, positions count from 0
				key = c.Members(c.Range(value.Index(0), c.Int(int64(len(key)-1))))
			}
			return c.String(string(c.appendObject(nil, key, c.Items(a[0]))))
		}),
		"Json!JsonSerialize": effect("00", func(c *Call, a Operands) value.ID {
			return c.writeOrFail(a[0], os.O_TRUNC, c.appendJSON(nil, a[1]))
		}),
		"Json!ndJsonSerialize": effect("00", func(c *Call, a Operands) value.ID {
			return c.writeOrFail(a[0], os.O_TRUNC, c.jsonLines(a[1]))
		}),
		"Json!JsonDeserialize": reading("0", func(c *Call, a Operands) value.ID {
			documents := c.readJSON(a[0])
			if len(documents) != 1 {
				value.Failf("%s holds %d JSON values, not one", c.AsString(a[0]), len(documents))
			}
			return documents[0]
		}),
		"Json!ndJsonDeserialize": reading("0", func(c *Call, a Operands) value.ID { return c.Tuple(c.readJSON(a[0])...) }),
	}
}

func (c *Call) jsonLines(sequence value.ID) (out []byte) {
	for _, item := range c.Sequence(sequence) {
		out = append(c.appendJSON(out, item), '\n')
	}
	return out
}

// unquoted returns a string's own text, and any other value as TLA+.
func (c *Call) unquoted(id value.ID) string {
	if id.IsString() {
		return c.AsString(id)
	}
	return c.text(id)
}

func (c *Call) appendJSON(out []byte, id value.ID) []byte {
	switch kind := c.Kind(id); {
	case kind == value.KindBool:
		return strconv.AppendBool(out, id == value.True)
	case kind == value.KindInt:
		return strconv.AppendInt(out, c.AsInt(id), 10)
	case kind == value.KindFunction && !c.IsSequence(id):
		return c.appendObject(out, c.Members(c.Domain(id)), c.Items(id))
	case kind == value.KindRule:
		c.Expect(id, value.KindFunction)
	case kind == value.KindSet:
		id = c.Listed(id)
	case kind != value.KindFunction:
		return appendQuoted(out, c.unquoted(id))
	}
	out = append(out, '[')
	for i, item := range c.Items(id) {
		if i > 0 {
			out = append(out, ',')
		}
		out = c.appendJSON(out, item)
	}
	return append(out, ']')
}

func (c *Call) appendObject(out []byte, keys, results []value.ID) []byte {
	out = append(out, '{')
	for i, key := range keys {
		if i > 0 {
			out = append(out, ',')
		}
		out = c.appendJSON(append(appendQuoted(out, c.unquoted(key)), ':'), results[i])
	}
	return append(out, '}')
}

func appendQuoted(out []byte, text string) []byte {
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

// readJSON returns the values that follow each other in a file.
func (c *Call) readJSON(path value.ID) (documents []value.ID) {
	text := c.readOrFail(path)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for {
		c.Poll()
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n"))
		var document any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents
		}
		if err == nil {
			err = c.Attempt(func() { documents = append(documents, c.fromJSON(document)) })
		}
		if err != nil {
			value.Failf("%s, in the value at line %d: %s", c.AsString(path), 1+bytes.Count(text[:start], []byte("\n")), message(err))
		}
	}
}

func (c *Call) fromJSON(document any) value.ID {
	mark := c.Mark()
	switch v := document.(type) {
	case bool:
		return value.Bool(v)
	case string:
		return c.String(v)
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return c.Int(n)
		}
		if f, err := v.Float64(); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
			return c.Int(int64(f))
		}
		// TLC would round it. As a decimal it can be carried along, but never taken for an integer.
		return c.Decimal(v.String())
	case []any:
		for _, item := range v {
			c.Push(c.fromJSON(item))
		}
		return c.PopTuple(mark)
	case map[string]any:
		for name, item := range v {
			c.Push(c.String(name))
			c.Push(c.fromJSON(item))
		}
		return c.PopPairs(mark)
	}
	value.Failf("null has no value in TLA+")
	return value.None
}
