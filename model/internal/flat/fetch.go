package flat

// Fetch brings a short row into the processor's cache, by reading both of its ends. Fetches
// that follow each other wait for memory together. The caller must keep the result, or they are optimised away.
func Fetch[T ~uint32](row []T) T {
	if len(row) == 0 {
		return 0
	}
	return row[0] + row[len(row)-1]
}
