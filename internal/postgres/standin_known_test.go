package postgres

import (
	"errors"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
)

func TestTheStandinVouchesOnlyForTextThatItKnows(t *testing.T) {
	const known = `/* lockstep:read-entry */ SELECT payload_json FROM syncstate_entries WHERE family = $1 AND key = $2`
	for sql, vouched := range map[string]bool{
		known:                                   true,
		strings.Replace(known, "AND", "OR", 1):  false,
		`/* lockstep:begin */ BEGIN READ ONLY`:  false,
		`/* lockstep:new-name */ SELECT $1, $2`: false,
		`SELECT $1, $2`:                         false,
	} {
		doubted := false
		db := StandinFor(&checker.Env{Doubt: func(string) { doubted = true }})
		err := pgdb.Exec(t.Context(), db, sql, "family", "key")
		if (err == nil) != vouched || doubted == vouched || errors.Is(db.Close(), checker.ErrIncomplete) == vouched {
			t.Errorf("%s: error %v, doubted %t, closed with %v", sql, err, doubted, db.Close())
		}
	}
}

func TestTheStandinsListenerVouchesOnlyForTextThatItKnows(t *testing.T) {
	listener, err := NewStandin().Dial(t.Context())
	check(t, err)
	if _, err := listener.Exec(t.Context(), `/* lockstep:heartbeat */ SELECT`); err == nil {
		t.Error("a heartbeat that checks nothing passed for the library's")
	}
}
