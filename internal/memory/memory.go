// Package memory says how much memory a search may use, and how much is in use.
package memory

import (
	"cmp"
	"errors"
	"math"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

const assumedTotal = 4 << 30 // where the system does not tell

// Default returns three fifths of the machine's or the container's memory, or
// GOMEMLIMIT if that is less. The rest is left for garbage and for other programs.
var Default = sync.OnceValue(func() uint64 {
	total := uint64(math.MaxUint64)
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := provider(); err == nil && bytes > 0 {
			total = min(total, bytes)
		}
	}
	if total == math.MaxUint64 {
		total = assumedTotal
	}
	return min(total/5*3, uint64(debug.SetMemoryLimit(-1)))
})

// CollectWithin has garbage collected before the process passes a limit, or Default if that is 0, until undo is called.
func CollectWithin(limit uint64) (undo func()) {
	const least = 64 << 20 // below this, the collector would never rest
	before := debug.SetMemoryLimit(-1)
	limit = max(cmp.Or(limit, Default()), least)
	debug.SetMemoryLimit(int64(min(limit, uint64(before))))
	return func() { debug.SetMemoryLimit(before) }
}

// CollectLate puts off the first collection of garbage until the heap has 64 MiB. Up to there
// nearly all that a search allocates is still in use, and collections only hold up its workers.
func CollectLate() {
	const percent = 1600 // of the 4 MiB at which Go would start
	usual := debug.SetGCPercent(percent)
	if usual < 0 || usual >= percent {
		debug.SetGCPercent(usual)
		return
	}
	// The first collection finds this pointer unused.
	runtime.AddCleanup(new(*int), func(usual int) { debug.SetGCPercent(usual) }, usual)
}

// Size is a number of bytes as a command-line flag, such as 500MB or 2GiB.
type Size uint64

// Set implements pflag.Value.
func (s *Size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil {
		return errors.New("expected a size such as 500MB or 2GiB")
	}
	*s = Size(bytes)
	return nil
}

// String implements pflag.Value.
func (s Size) String() string {
	if s == 0 {
		return "0"
	}
	return humanize.IBytes(uint64(s))
}

// Type implements pflag.Value.
func (Size) Type() string { return "size" }
