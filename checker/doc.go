// Package checker has what you need to bind Go code to its TLA+ model.
//
// Describe your library as a [System]. Its [Driver] makes the code take the model's
// steps, and holds the code's own calls at a [Gate]. Its [Workload]s run the code under
// random concurrent clients. Then give the system to checktest.Verify, in an ordinary Go test.
//
// The checker never assumes that the code is in one model state. It tracks the
// set of states that fit the actions, observations and held calls so far. When
// that set becomes empty, the code has diverged from the model.
package checker
