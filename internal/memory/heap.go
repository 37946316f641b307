package memory

import "runtime/metrics"

// Heap returns the bytes that the process's objects take up, garbage included.
func Heap() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
