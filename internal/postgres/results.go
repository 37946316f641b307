package postgres

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// A row holds Go values of the types that pgx would scan its columns into.
type row []any

// results is the outcome of one statement, or the error of a whole batch.
type results struct {
	pgx.BatchResults // nil: the library calls only the methods below

	rows []row
	err  error
}

func (r *results) Exec() (pgconn.CommandTag, error) { return pgconn.CommandTag{}, r.err }
func (r *results) Query() (pgx.Rows, error)         { return &cursor{rest: r.rows}, r.err }
func (r *results) QueryRow() pgx.Row                { return r }
func (r *results) Close() error                     { return r.err }

func (r *results) Scan(into ...any) error {
	c := cursor{rest: r.rows}
	if r.err != nil {
		return r.err
	}
	if !c.Next() {
		return pgx.ErrNoRows
	}
	return c.Scan(into...)
}

// A cursor has the methods of pgx.Rows that scanning needs.
type cursor struct {
	pgx.Rows
	current row
	rest    []row
	lent    []byte // as pgx lends its buffer: until the next row
}

func (c *cursor) Close()                        {}
func (c *cursor) Err() error                    { return nil }
func (c *cursor) CommandTag() pgconn.CommandTag { return pgconn.CommandTag{} }

func (c *cursor) Next() bool {
	clear(c.lent)
	if len(c.rest) == 0 {
		return false
	}
	c.current, c.rest = c.rest[0], c.rest[1:]
	return true
}

func (c *cursor) Scan(into ...any) error {
	if len(into) != len(c.current) {
		return fmt.Errorf("scanning %d columns into %d values", len(c.current), len(into))
	}
	for i, column := range c.current {
		switch target := into[i].(type) {
		case *pgtype.DriverBytes:
			c.lent = bytes.Clone(column.([]byte))
			*target = c.lent
		case *[]byte:
			*target = bytes.Clone(column.([]byte))
		default:
			reflect.ValueOf(target).Elem().Set(reflect.ValueOf(column))
		}
	}
	return nil
}
