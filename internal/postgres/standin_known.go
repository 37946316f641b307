package postgres

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker"
)

// librarySQL has the digest of each statement of the library's, by its name. It is the text on which
// the contract tests have compared the stand-in with PostgreSQL. After changing a statement, make the
// stand-in do the same, put the new digest here, and run this package's tests with PostgreSQL installed.
var librarySQL = map[string]string{
	"await-restore":   "7e157ec3cd070193",
	"begin":           "5a59f9d29af1d1b9",
	"commit":          "28efa7479b490c1f",
	"heartbeat":       "ce07c85b0676b7c8",
	"identify":        "2ed3ff389a39b373",
	"listen":          "cf4ff2dc6b51ce4a",
	"migrate":         "1966bb64a5f8f176",
	"position":        "ecf59c1ad4af5393",
	"publish":         "fe62a4f5675d60df",
	"purge-responses": "6f853cdf2578ec34",
	"purge-spill":     "260e601aea836dbb",
	"read-entry":      "2612322fcbf834e1",
	"read-response":   "c9fc5e707c17a9c5",
	"read-spill":      "74bc95676e076661",
	"scan-entries":    "0f7bd8ebc41754be",
	"scan-responses":  "984d0a28ffd200bc",
	"server":          "98311ff3a2366350",
	"write":           "9133194be95acffc",
}

// ownSQL lists the checker's statements that share a name with one of the library's.
var ownSQL = []string{
	BeginSQL,
	listenSQL,
	// The driver makes this of a sweep, so that it can roll it back.
	`/* lockstep:purge-responses */ SELECT response_purge($1::interval, $2::bigint, $3::text, $4::text)`,
}

// ownNames are those of the other statements of the checker's and of the tests'.
var ownNames = []string{
	"backup", "change-server", "count-spill", "dump-responses", "lock", "locked", "new-tables", "notify",
	"ping", "plant", "restore", "revision", "rewind", "rollback", "set-clock",
}

// argument matches the numbers that the listener's statements have in place of parameters.
var argument = regexp.MustCompile(`'\d+'|IF -?\d+`)

// StandinFor returns an empty database that tells a run's checker of the SQL that it cannot vouch for.
func StandinFor(env *checker.Env) *Standin {
	s := NewStandin()
	s.Doubt = env.Doubt
	return s
}

func digestOf(sql string) string {
	if name := Name(sql); name == "listen" || name == "heartbeat" {
		sql = argument.ReplaceAllLiteralString(sql, "?")
	}
	// A checkout may give the migrations either line ending.
	sum := sha256.Sum256([]byte(strings.ReplaceAll(sql, "\r\n", "\n")))
	return hex.EncodeToString(sum[:8])
}

// vouch returns an error unless the statement's text is known. It needs the lock.
func (s *Standin) vouch(sql string) error {
	name := Name(sql)
	if slices.Contains(s.vouched, sql) || slices.Contains(ownNames, name) || slices.Contains(ownSQL, sql) {
		return nil
	}
	digest := digestOf(sql)
	if digest == librarySQL[name] {
		s.vouched = append(s.vouched, sql)
		return nil
	}
	err := fmt.Errorf("the stand-in does not know the text of the statement %q, whose digest is %s", cmp.Or(name, fmt.Sprintf("%.40s", sql)), digest)
	s.unknown = cmp.Or(s.unknown, err)
	if s.Doubt != nil {
		s.Doubt(err.Error())
	}
	return err
}
