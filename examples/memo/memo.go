// Package memo remembers the result of a slow calculation until its input changes.
// It has a mutex and no interfaces, so its driver holds it at automatic seams.
package memo

import "sync"

// Memo is safe for concurrent use.
type Memo struct {
	mu     sync.Mutex
	input  int
	result int // 0 until it is known
}

// Set changes the input.
func (m *Memo) Set(input int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.input = input
	m.result = 0
}

// Peek returns the input, and its result if that is known.
func (m *Memo) Peek() (input, result int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.input, m.result
}

// Get returns the result. It does not hold the lock while it calculates.
func (m *Memo) Get() int {
	input, result := m.Peek()
	if result != 0 {
		return result
	}
	result = calculate(input)

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.input == input {
		m.result = result
	}
	return result
}

func calculate(input int) int { return input + 10 }
