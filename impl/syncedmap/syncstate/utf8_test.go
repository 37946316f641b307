package syncstate

import (
	"encoding/json"
	"errors"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"
)

type embedded struct{ Text string }

type asText struct{ text string }

func (a asText) MarshalText() ([]byte, error) { return []byte(a.text), nil }

type viaJSON struct{ Text string }

func (v *viaJSON) MarshalJSON() ([]byte, error) { return json.Marshal(v.Text) }

type asBase64 string

func (a asBase64) MarshalJSON() ([]byte, error) { return json.Marshal([]byte(a)) }

func TestTextIsRefusedExactlyWhenItIsNotUTF8(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "é", "\ufffd", `\ufffd`, "\xff", "\xc3", "\xed\xa0\x80"})
	rapid.Check(t, func(t *rapid.T) {
		text := pieces.Draw(t, "first") + pieces.Draw(t, "second")
		for place, value := range map[string]any{
			"string":    text,
			"pointer":   &text,
			"item":      []any{1, [1]string{text}},
			"map key":   map[string]int{text: 1},
			"map value": map[int]string{1: text},
			"embedded":  struct{ embedded }{embedded{text}},
			"text":      asText{text},
			"method":    &viaJSON{text},
		} {
			_, _, err := encode("k", value)
			if errors.Is(err, ErrInvalid) == utf8.ValidString(text) {
				t.Fatalf("%q as a %s: got %v", text, place, err)
			}
		}
	})
	if _, _, err := encode("k", json.RawMessage("\"\xff\"")); !errors.Is(err, ErrInvalid) {
		t.Errorf("raw JSON: got %v", err)
	}
}

func TestBytesThatJSONDoesNotAlterAreAccepted(t *testing.T) {
	type unwritten struct {
		Skipped string `json:"-"`
		private string
		When    time.Time
		Nothing *viaJSON
	}
	for _, value := range []any{[]byte("\xff"), asBase64("\xff"), unwritten{Skipped: "\xff", private: "\xff"}, nil} {
		if _, _, err := encode("k", value); err != nil {
			t.Errorf("%#v: %v", value, err)
		}
	}
}
