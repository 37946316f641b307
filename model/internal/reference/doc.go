// Package reference has only tests. They hold a slow, plain evaluator, and compare the engine
// with it on generated expressions and specs: with each optimisation on and off, each threshold
// at both extremes, and each spec written in several ways that mean the same.
//
// `make agreement` runs them for long, and beside TLC if one is named.
package reference
