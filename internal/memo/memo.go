// Package memo remembers what is dear to make.
package memo

import "sync"

// Map makes each of its values once. The zero Map is ready, and safe for concurrent use.
type Map[T any] struct {
	mu   sync.Mutex
	made map[string]func() (T, error)
}

// Get returns what create returned on the first call with this key, and waits for that if need be.
func (m *Map[T]) Get(key string, create func() (T, error)) (T, error) {
	m.mu.Lock()
	if m.made == nil {
		m.made = map[string]func() (T, error){}
	}
	if m.made[key] == nil {
		m.made[key] = sync.OnceValues(create)
	}
	once := m.made[key]
	m.mu.Unlock()
	return once()
}

// Clear lets go of all values, which Get then makes again.
func (m *Map[T]) Clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.made = nil
}
