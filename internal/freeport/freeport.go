// Package freeport deals with the race between choosing a free port and listening on it.
package freeport

import "strings"

// Retry repeats a start that chooses free ports for a server, if
// another program took one of them before the server could listen.
func Retry(start func() error) (err error) {
	const tries = 5
	for range tries {
		err = start()
		// Only the server's output tells, and the error quotes that.
		if err == nil || !strings.Contains(strings.ToLower(err.Error()), "address already in use") {
			break
		}
	}
	return err
}
