// Package textfile reads text as editors save it: UTF-8, or whatever a byte-order mark says.
package textfile

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decoder() transform.Transformer { return unicode.BOMOverride(unicode.UTF8.NewDecoder()) }

// Decode returns data as UTF-8 with no byte-order mark. Line endings stay as they are.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(decoder(), data)
	return text, err
}

// NewReader is Decode for a stream.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }
