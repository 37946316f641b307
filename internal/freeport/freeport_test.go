package freeport

import (
	"errors"
	"testing"
)

func TestOnlyAStartWhosePortWasTakenIsRepeated(t *testing.T) {
	for output, want := range map[string]int{"bind: address already in use": 5, "Address already in use": 5, "no such file": 1} {
		tries := 0
		err := Retry(func() error {
			tries++
			return errors.New(output)
		})
		if err == nil || tries != want {
			t.Errorf("%q: %d tries gave %v, want %d and the error", output, tries, err, want)
		}
	}
}
