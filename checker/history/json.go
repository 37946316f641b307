package history

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"

	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// formatVersion is written on a history's first line. Jepsen's own files have none, and mean version 1.
const formatVersion = 1

const versionField = "lockstep-history"

func scanJSONLines(text *bufio.Reader, use func(entry) error) error {
	lines := textfile.NewLines(text)
	for lines.Scan() {
		if err := useJSON(lines.Number(), lines.Bytes(), use); err != nil {
			return err
		}
	}
	return lines.Err()
}

func useJSON(line int, text []byte, use func(entry) error) error {
	object, err := itf.Parse(text)
	if text[0] != '{' || err == nil && !object.IsObject() {
		err = errors.New(`expected an object, such as {"process":0,"type":"invoke","f":"read"}`)
	}
	if version, _ := object.Field(versionField).Int(); version > formatVersion {
		err = errors.New("the history is in a newer format: upgrade Lockstep to read it")
	}
	if err != nil {
		return lineError(line, err)
	}
	names := make([]string, 0, object.Len())
	for name := range object.Fields() {
		names = append(names, name)
	}
	return use(entry{line: line, names: names, field: func(name string) (tla.Value, error) {
		field := object.Field(name).NullAs(Null.Text())
		return field.Value(), field.Check()
	}})
}

// WriteJSON writes the history as JSON Lines, an event a line.
func (h History) WriteJSON(w io.Writer) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	version := formatVersion
	for _, event := range h {
		err := encoder.Encode(struct {
			Process any    `json:"process"`
			Type    Type   `json:"type"`
			F       string `json:"f"`
			Key     any    `json:"key,omitempty"`
			Value   any    `json:"value"`
			Version int    `json:"lockstep-history,omitempty"`
		}{toJSON(event.Process), event.Type, event.F, toJSON(event.Key), toJSON(event.Value), version})
		if err != nil {
			return err
		}
		version = 0
	}
	return out.Flush()
}

// toJSON is plain JSON where that reads back as the same value, and ITF elsewhere.
func toJSON(v tla.Value) any {
	list := func(values ...tla.Value) []any {
		items := make([]any, len(values))
		for i, value := range values {
			items[i] = toJSON(value)
		}
		return items
	}
	switch {
	case orNull(v).Equal(Null):
		return nil
	case v.Kind() == tla.KindSet:
		return map[string]any{"#set": list(v.Members()...)}
	case v.Kind() != tla.KindFunction:
		return json.RawMessage(itf.AppendPlain(nil, v))
	case v.IsSeq():
		return list(v.Items()...)
	case v.IsRecord() && (v.Len() > 1 || v.Members()[0].Text() > "$"): // a lone "#name" would be an ITF tag
		fields := map[string]any{}
		for name, value := range v.Pairs() {
			fields[name.Text()] = toJSON(value)
		}
		return fields
	}
	var pairs []any
	for key, value := range v.Pairs() {
		pairs = append(pairs, list(key, value))
	}
	return map[string]any{"#map": pairs}
}
