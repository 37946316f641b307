// Package checker binds Go code to its TLA+ model. It knows no system.
//
// A [System] is a [Manifest], which lists models and safeguards, a [Driver],
// which makes the code take the model's steps, and any number of [Workload]s,
// which run it under random concurrent clients. Package checktest runs the
// checks from an ordinary Go test.
//
// The checker never assumes that the code is in one model state. It tracks the
// set of states that fit the actions, observations and held calls so far. When
// that set becomes empty, the code has diverged from the model.
package checker
