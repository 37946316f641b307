// Package flat provides the pointer-free tables that hold values and states,
// and the memory budget that they are charged to.
package flat

import (
	"context"
	"fmt"
	"sync/atomic"
	"unsafe"
)

// Budget counts one run's memory and carries the signal to stop it.
type Budget struct {
	cause atomic.Pointer[error]
	_     [56]byte // every loop reads cause, so charges must not share its cache line
	limit int64
	used  atomic.Int64

	// Tight does without huge pages, which take more memory than is charged.
	Tight bool
}

// NewBudget returns a budget that stops its run past limit bytes. A limit of 0 is none.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Charge counts bytes, or gives them back if negative.
func (b *Budget) Charge(bytes int) {
	if b.used.Add(int64(bytes)) > b.limit && b.limit > 0 {
		b.Stop(LimitError(b.limit))
	}
}

// LimitError is the cause of a run that needed more than so many bytes.
type LimitError int64

func (e LimitError) Error() string {
	return fmt.Sprintf("the memory limit of %d MiB was reached", e>>20)
}

// Reset gives back all bytes.
func (b *Budget) Reset() { b.used.Store(0) }

// Used returns the bytes charged so far.
func (b *Budget) Used() int { return int(b.used.Load()) }

// Stop ends the run. The first cause counts.
func (b *Budget) Stop(cause error) { b.cause.CompareAndSwap(nil, &cause) }

// StopWith ends the run when ctx ends, until release is called.
func (b *Budget) StopWith(ctx context.Context) (release func() bool) {
	if ctx.Err() != nil {
		b.Stop(context.Cause(ctx))
	}
	return context.AfterFunc(ctx, func() { b.Stop(context.Cause(ctx)) })
}

// Stopped reports whether the run must end.
func (b *Budget) Stopped() bool { return b.cause.Load() != nil }

// Err returns why the run was stopped, or nil.
func (b *Budget) Err() error {
	if cause := b.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

// Huge pages take time to clear, which a small run would notice.
const (
	largeTable = 32 << 10
	largeRun   = 4 << 20
)

// Make allocates a table and charges for it.
func Make[T ~uint32 | ~uint64](b *Budget, length int) []T {
	table := make([]T, length)
	bytes := length * int(unsafe.Sizeof(T(0)))
	b.Charge(bytes)
	if bytes >= largeTable && b.Used() >= largeRun && !b.Tight {
		adviseHuge(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(table))), bytes))
	}
	Touch(table)
	return table
}

// Touch writes to a new table, which is all zeros already. A fresh page that is read
// first faults again at its first write, and that fault interrupts the other cores.
func Touch[T comparable](table []T) { clear(table) }
