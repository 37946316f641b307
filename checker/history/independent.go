package history

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/model/tla"
)

func isPair(v tla.Value) bool { return v.IsSeq() && v.Len() == 2 }

// splitKeys moves the keys out of values of the form [key value], as jepsen.independent writes them.
func (h History) splitKeys() error {
	for i := range h {
		event := &h[i]
		value := orNull(event.Value)
		if event.Type != Invoke && (event.Type != OK || value.Equal(Null)) {
			continue // its call has the key
		}
		if !isPair(value) {
			return lineError(lineOf(event, i), fmt.Errorf("the value %s is not [key value]", brief(value.String())))
		}
		key := value.Items()[0]
		if given := orNull(event.Key); !given.Equal(Null) && !given.Equal(key) {
			return lineError(lineOf(event, i), fmt.Errorf("the field key is %s, but the key in the value is %s", brief(given.String()), brief(key.String())))
		}
		event.Key = key
		event.Value = value.Items()[1]
	}
	return nil
}

var errKeyedValues = errors.New("every call's value is a pair, so they seem to be [key value]: give --independent, or move each key to the field key")

// mayHoldKeys reports whether every call has a value that could be [key value], and no key of its own.
func mayHoldKeys(operations []operation) bool {
	return !slices.ContainsFunc(operations, func(op operation) bool {
		value := op.call.Value
		return !orNull(op.call.Key).Equal(Null) || !isPair(value) || value.Items()[0].Equal(Null)
	})
}
