package flat

import "math/bits"

const (
	firstPageBits = 8
	fullPageBits  = 16
)

// Rows is a growing list of rows of one width. Rows never move, so growing
// copies nothing; pages double in size at first, so small runs stay small.
type Rows[T ~uint32] struct {
	budget   *Budget
	width    int
	length   int
	capacity int
	pages    [][]T
}

// NewRows returns an empty list of rows with width words each.
func NewRows[T ~uint32](budget *Budget, width int) *Rows[T] {
	return &Rows[T]{budget: budget, width: width}
}

// Len returns the number of rows.
func (r *Rows[T]) Len() int { return r.length }

// Reset empties the list, but keeps its memory.
func (r *Rows[T]) Reset() { r.length = 0 }

// Grow adds count rows, which are zeroed unless the list has been reset.
func (r *Rows[T]) Grow(count int) {
	for r.length += count; r.capacity < r.length; {
		rows := min(max(r.capacity, 1<<firstPageBits), 1<<fullPageBits)
		r.pages = append(r.pages, Make[T](r.budget, rows*r.width))
		r.capacity += rows
	}
}

// At returns row i.
func (r *Rows[T]) At(i uint32) []T {
	page, row := int(i>>fullPageBits)+fullPageBits-firstPageBits, int(i&(1<<fullPageBits-1))
	if i < 1<<fullPageBits {
		page = bits.Len32(i >> firstPageBits)
		row &^= 1 << page >> 1 << firstPageBits
	}
	return r.pages[page][row*r.width : (row+1)*r.width]
}
