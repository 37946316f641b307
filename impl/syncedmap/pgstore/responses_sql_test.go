package pgstore

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// A test's replicas share a clock with its database, which would hide a
// statement that used the wrong one. So the statements' shape is pinned.
func TestExpiryIsOnePredicateOnTheDatabaseClock(t *testing.T) {
	const live = `WHERE NOT response_is_dead(expires_at, created_at, $1::interval, now()) AND`
	rows := responseTable{time.Hour}
	var batch pgx.Batch
	rows.read(&batch, "id")
	rows.scan(&batch, "")
	rows.purge(&batch, 1)
	for i, want := range []string{live, live, "CALL response_sweep($1::interval,"} {
		query := batch.QueuedQueries[i]
		if sql := strings.Join(strings.Fields(query.SQL), " "); !strings.Contains(sql, want) {
			t.Errorf("%s\nlacks %s", sql, want)
		}
		if query.Arguments[0] != time.Hour {
			t.Errorf("$1 of %s is %v, not the retention", query.SQL, query.Arguments[0])
		}
		for _, argument := range query.Arguments {
			switch argument.(type) {
			case time.Time, []time.Time:
				t.Errorf("%s is given a time from the replica's clock", query.SQL)
			}
		}
	}
}
