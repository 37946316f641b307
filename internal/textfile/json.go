package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// DecodeJSON reads a file that is one JSON value with no unknown fields, and names the line of an error.
func DecodeJSON[T any](data []byte, into *T) error {
	data, err := Decode(data)
	if err != nil {
		return err
	}
	// Only Unmarshal refuses text after the value, and only a Decoder refuses unknown fields.
	err = json.Unmarshal(data, into)
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		return decoder.Decode(new(T))
	}
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = mistyped.Offset
	}
	before := data[:min(offset, int64(len(data)))]
	return fmt.Errorf("line %d: %w", 1+bytes.Count(before, []byte("\n")), err)
}
