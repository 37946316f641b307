package workload

import (
	"cmp"
	"maps"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/internal/postgres"
	"github.com/lockstep/lockstep/internal/script"
)

// lifetimes is the table of responses, as the manual describes it.
type lifetimes struct {
	retention time.Duration
	inMemory  bool // only a TTL ends a response
	// now is the database's clock, which stands still between steps. In memory it follows the process's.
	now       time.Time
	responses map[string]response // the dead ones too, until a sweep
}

type response struct {
	pgstore.ResponseMetadata
	created, written time.Time
}

func newLifetimes(retention time.Duration, inMemory bool) lifetimes {
	return lifetimes{retention: cmp.Or(retention, 24*time.Hour), inMemory: inMemory, now: postgres.Epoch, responses: map[string]response{}}
}

func (l *lifetimes) someTTL(number uint) time.Duration {
	return script.Pick([]time.Duration{0, l.retention / 2, 0, 2 * l.retention}, number)
}

func (l *lifetimes) alive(row response) bool {
	if row.TTL > 0 {
		return l.now.Sub(row.written) < row.TTL
	}
	return l.inMemory || l.now.Sub(row.created) < l.retention
}

func (l *lifetimes) liveResponses() map[string]pgstore.ResponseMetadata {
	live := map[string]pgstore.ResponseMetadata{}
	for id, row := range l.responses {
		if l.alive(row) {
			live[id] = row.ResponseMetadata
		}
	}
	return live
}

func (l *lifetimes) wrote(metadata pgstore.ResponseMetadata) {
	row, found := l.responses[metadata.ID]
	if !found || l.now.Sub(row.created) >= l.retention {
		row.created = l.now
	}
	l.responses[metadata.ID] = response{metadata, row.created, l.now}
}

// advance lets a part of the retention pass, and returns how long that is.
func (l *lifetimes) advance(number uint) time.Duration {
	// No sum of these ends exactly where a lifetime does.
	tenths := script.Pick([]int{3, 6, 3, 11}, number)
	passed := l.retention*time.Duration(tenths)/10 + time.Second
	l.now = l.now.Add(passed)
	return passed
}

// sweep removes the dead rows, and returns their number.
func (l *lifetimes) sweep() int {
	before := len(l.responses)
	maps.DeleteFunc(l.responses, func(_ string, row response) bool { return !l.alive(row) })
	return before - len(l.responses)
}
