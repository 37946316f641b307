package flat

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHuge asks for huge pages around a table, since look-ups in many large
// tables mostly wait for address translation. It is only a hint, so it may fail.
func adviseHuge(table []byte) {
	const hugePage = 2 << 20
	start := uintptr(unsafe.Pointer(unsafe.SliceData(table)))
	from, to := start&^(hugePage-1), (start+uintptr(len(table))+hugePage-1)&^(hugePage-1)
	_, _, _ = unix.RawSyscall(unix.SYS_MADVISE, from, to-from, unix.MADV_HUGEPAGE)
}
