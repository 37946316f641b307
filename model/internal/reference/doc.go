// Package reference has only tests. They hold a slow, plain evaluator, and
// compare the engine with it on generated expressions and specs.
package reference
