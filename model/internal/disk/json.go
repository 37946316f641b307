package disk

import (
	"encoding/json"
	"strings"
)

// JSONWords encodes plain data as the words of a part.
func JSONWords[T any](value T) []uint64 {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // only a type that is not plain data can cause this
	}
	words := make([]uint64, (len(text)+7)/8)
	copy(bytesOf(words), text)
	padding := bytesOf(words)[len(text):]
	copy(padding, strings.Repeat(" ", len(padding)))
	return words
}

// ReadJSON decodes a part that JSONWords made.
func ReadJSON[T any](store Store, part Part, value *T) error {
	words, err := part.Append(store, nil)
	if err == nil && json.Unmarshal(bytesOf(words), value) != nil {
		return damaged(part.File)
	}
	return err
}
