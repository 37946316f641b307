//go:build go1.21

package language

import "testing"

func TestAnOldLoopSharesItsVariables(t *testing.T) {
	var addresses []*int
	for key := range map[int]bool{1: true, 2: true} {
		addresses = append(addresses, &key)
	}
	equal(t, addresses[0], addresses[1])
}
