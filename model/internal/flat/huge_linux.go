package flat

import "golang.org/x/sys/unix"

// adviseHuge asks for huge pages, since look-ups in large tables mostly wait for address translation.
func adviseHuge(table []byte) {
	if len(table) >= 1<<18 {
		_ = unix.Madvise(table, unix.MADV_HUGEPAGE) // only a hint
	}
}
