package value

import "github.com/lockstep/lockstep/model/tla"

// In a trace, a log is mostly the start of the log in the next state. These keep such
// a trace from taking time and memory in the square of its length as it is converted.

// recentLogs remembers the last long sequence that was converted, by how it starts.
type recentLogs[Start comparable] map[Start]ID

func (r *recentLogs[Start]) put(start Start, log ID) {
	const most = 64
	if *r == nil || len(*r) == most {
		*r = recentLogs[Start]{}
	}
	(*r)[start] = log
}

// exportLog is exportParts for a long sequence. It shares the items of a longer one that is known.
func (h *Heap) exportLog(log ID, known map[ID]tla.Value) tla.Value {
	first, length := h.root(log), h.Length(log)
	for !h.isLeaf(first) {
		first, _ = h.halves(first)
	}
	longer := h.exportedLogs[first]
	if v := known[longer]; v.Len() >= length && h.agreeing(h.root(longer), 0, h.root(log), 0, length) == length {
		return v.Prefix(length)
	}
	h.exportedLogs.put(first, log)
	return h.exportParts(log, known)
}

// importLog interns a long sequence. Items never change, so those at the address of an earlier log's are that log's.
func (h *Heap) importLog(items []tla.Value) ID {
	start := h.EmptyTuple
	if earlier := h.importedLogs[&items[0]]; earlier != None {
		start = h.Slice(earlier, 0, min(len(items), h.Length(earlier)))
	}
	log := h.Concatenate(start, h.importItems(items[h.Length(start):]))
	h.importedLogs.put(&items[0], log)
	return log
}
