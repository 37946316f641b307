package syncedmap_test

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
)

func TestAnyTextRoundTripsOrIsRefusedByName(t *testing.T) {
	onBoth(t, func(w *world) {
		a, b := w.host(pgbus.Config{}), w.host(pgbus.Config{})
		plain := w.join(a, "plain")
		awkward := []string{`'); DROP TABLE syncstate_entries; --`, `"$1\%_{}`, "日本語 😀 \u2028\ufffd\U0010ffff", `\ufffd`, "a\x00b", "\xff"}
		for _, text := range slices.Concat(awkward, examples(rapid.StringN(1, 20, -1))) {
			if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
				w.fails(plain.Set(w.ctx, text, "v"), syncstate.ErrInvalid, "key")
				w.fails(plain.Delete(w.ctx, text), syncstate.ErrInvalid, "key")
				w.fails(third(plain.Fetch(w.ctx, text)), syncstate.ErrInvalid, "key")
				w.fails(second(pgstore.New(w.ctx, a, text, pgstore.Config{})), syncstate.ErrInvalid, "family")
				w.fails(newMap(w, textConfig{Tenant: text}).Start(w.ctx), syncstate.ErrInvalid, "tenant")
				continue
			}
			tenant := strings.ReplaceAll(text, "/", "|")
			start := func(h host) *syncstate.Map[string] {
				return startMap(w, textConfig{Store: w.store(h.link, "f"+text), Bus: h.bus, Tenant: tenant})
			}
			writer, reader := start(a), start(b)
			w.ok(writer.Set(w.ctx, text, text+"\x00"))
			becomes(w, "text in a delta", reader.Snapshot, texts{text: text + "\x00"})
			w.equal("text in a snapshot", start(b).Snapshot(), texts{text: text + "\x00"})
			w.equal("fetched text", fetched(w, reader, text), []any{text + "\x00", true})
		}
		w.fails(newMap(w, textConfig{Tenant: "a/b"}).Start(w.ctx), syncstate.ErrInvalid, "slash")
		w.equal("warnings", w.warnings.String(), "")
	})
}

func TestSizeLimitsAreExact(t *testing.T) {
	onBoth(t, func(w *world) {
		l := newLink(w.db)
		text := func(length int) string { return strings.Repeat("x", length) }
		store := w.store(l, text(128))
		w.fails(second(pgstore.New(w.ctx, l, text(129), pgstore.Config{})), syncstate.ErrInvalid, "family", "128")
		w.fails(second(pgstore.New(w.ctx, l, "", pgstore.Config{})), syncstate.ErrInvalid, "family", "empty")
		w.fails(second(pgstore.New(w.ctx, l, pgstore.ResponseFamily, pgstore.Config{})), syncstate.ErrInvalid, "NewResponseMetadata")
		w.fails(newMap(w, textConfig{Tenant: text(256)}).Start(w.ctx), syncstate.ErrInvalid, "tenant", "255")
		for _, config := range []textConfig{{Tenant: text(255)}, {Tenant: text(255), Store: store}} {
			m := startMap(w, config)
			w.ok(m.Set(w.ctx, text(768), "v"))
			w.fails(m.Set(w.ctx, text(769), "v"), syncstate.ErrInvalid, "key", "768")
			w.fails(m.Set(w.ctx, "", "v"), syncstate.ErrInvalid, "key", "empty")
		}
		w.fails(startMap(w, textConfig{}).Set(w.ctx, "k", text(syncstate.MaxValueBytes-1)), syncstate.ErrInvalid, `"k"`, "16777216")
		for _, change := range []syncstate.Change{
			{Key: text(1025)},
			{Key: "k", Value: json.RawMessage(`1},{"key":"other"`)},
			{Key: "k", Value: json.RawMessage{}},
			{Key: "k", Value: json.RawMessage(strings.Repeat("1", syncstate.MaxValueBytes+1))},
		} {
			w.fails(second(store.Write(w.ctx, change)), syncstate.ErrInvalid, "key")
		}
		w.fails(second(store.Read(w.ctx, "\x00")), syncstate.ErrInvalid, "key")
		w.equal("writes that reached the database", l.Count("write"), 1)
	})
}

// oneWay can be encoded, but not decoded.
type oneWay struct{}

func (oneWay) MarshalJSON() ([]byte, error) { return []byte("1"), nil }

func TestAValueThatJSONWouldChangeIsRefused(t *testing.T) {
	onBoth(t, func(w *world) {
		w.fails(startMap(w, textConfig{}).Set(w.ctx, "k", "\xff"), syncstate.ErrInvalid, `"k"`, "UTF-8")
		w.fails(startMap(w, syncstate.Config[float64]{}).Set(w.ctx, "k", math.NaN()), syncstate.ErrInvalid, "encode", `"k"`)
		w.fails(startMap(w, syncstate.Config[oneWay]{}).Set(w.ctx, "k", oneWay{}), syncstate.ErrInvalid, "decode", `"k"`)

		h := w.host(pgbus.Config{})
		config := syncstate.Config[[]int]{Store: w.store(h.link, "f"), Bus: h.bus}
		writer, reader := startMap(w, config), startMap(w, config)
		reused := []int{1}
		w.ok(writer.Set(w.ctx, "list", reused))
		reused[0] = 2
		w.ok(writer.Set(w.ctx, "null", nil))
		want := map[string][]int{"list": {1}, "null": nil}
		w.equal("the writer", writer.Snapshot(), want)
		becomes(w, "the reader", reader.Snapshot, want)
	})
}

func TestABadRowOrDeltaIsReportedAndStopsNoOtherKey(t *testing.T) {
	onBoth(t, func(w *world) {
		h := w.host(pgbus.Config{})
		store := w.store(h.link, "f")
		w.exec(postgres.PlantSQL, "f", "torn", []byte(`"unfinished`))
		w.exec(postgres.PlantSQL, "f", "empty", []byte{})
		w.exec(postgres.PlantSQL, "f", "good", []byte(`"1"`))
		m := startMap(w, textConfig{Store: store, Bus: h.bus})
		w.equal("the cache", m.Snapshot(), texts{"good": "1"})
		w.warns("torn")
		w.warns("empty")
		w.fails(third(m.Fetch(w.ctx, "torn")), nil, "decode", `"torn"`)
		w.fails(third(m.Fetch(w.ctx, "empty")), nil, "decode", `"empty"`)

		w.ok(m.Set(w.ctx, "retyped", "2"))
		w.ok(second(store.Write(w.ctx, syncstate.Change{Key: "retyped", Value: json.RawMessage(`2`)})))
		becomes(w, "the revision", m.Revision, int64(2))
		w.equal("the cache", m.Snapshot(), texts{"good": "1"})
		w.warns("retyped")

		for i, delta := range []string{`{"version":2,"revision":3,"changes":[{"key":"good"}]}`, `not JSON`} {
			w.ok(h.bus.Publish(w.ctx, syncstate.Subject("f"), []byte(delta)))
			becomes(w, "hydrates", func() int { return h.Count("scan-entries") }, i+2)
			w.equal("the revision", m.Revision(), int64(2))
		}
		w.warns("version 2")
		w.ok(m.Set(w.ctx, "later", "3"))
		w.equal("the cache", m.Snapshot(), texts{"good": "1", "later": "3"})
	})
}

func TestConstructorsRefuseAHandleThatCannotWork(t *testing.T) {
	onFakeTime(t, func(w *world) {
		other, latin, ascii := postgres.NewStandin(), postgres.NewStandin(), postgres.NewStandin()
		other.Version, latin.Encoding, ascii.Encoding = "CockroachDB CCL v23", "LATIN1", "SQL_ASCII"
		down, unmigratable := newLink(w.db), newLink(w.db)
		down.On(refuseBatch, "identify")
		unmigratable.On(refuseBatch, "migrate")
		for _, c := range []struct {
			db     pgdb.DB
			target error
			word   string
		}{
			{nil, pgdb.ErrNilHandle, "nil"},
			{(*pgxpool.Pool)(nil), pgdb.ErrNilHandle, "nil"},
			{&pgx.Conn{}, pgdb.ErrNotAPool, "pool"},
			{other, pgdb.ErrNotPostgreSQL, "CockroachDB"},
			{latin, nil, "LATIN1"},
			{down, postgres.ErrInjected, "identify"},
			{unmigratable, postgres.ErrInjected, "migrate"},
		} {
			dial := func(ctx context.Context) (pgbus.Listener, error) { return w.db.Dial(ctx) }
			w.fails(second(pgbus.Open(w.ctx, c.db, pgbus.Config{Dial: dial})), c.target, c.word)
			w.fails(second(pgstore.New(w.ctx, c.db, "f", pgstore.Config{})), c.target, c.word)
			w.fails(second(pgstore.NewResponseMetadata(w.ctx, c.db, pgstore.ResponseConfig{})), c.target, c.word)
		}
		w.ok(pgdb.Prepare(w.ctx, ascii))
		for code, pooled := range map[string]bool{"42P05": true, "26000": true, "42501": false} {
			err := pgdb.Prepare(w.ctx, postgres.Sender(func(context.Context, *pgx.Batch) error { return &pgconn.PgError{Code: code} }))
			w.fails(err, nil, code)
			w.equal("a pooler is blamed for "+code, strings.Contains(err.Error(), "transaction pooler"), pooled)
		}
		for _, config := range []pgstore.ResponseConfig{{Retention: -1}, {Retention: 999}, {SweepPeriod: -1}, {Config: pgstore.Config{Timeout: -1}}} {
			w.fails(second(pgstore.NewResponseMetadata(w.ctx, w.db, config)), nil, "must")
		}
	})
}
