package postgres

import "github.com/jackc/pgx/v5"

// A Commit is a write transaction of the library's, as seen on its way to the database.
type Commit struct {
	// Changes are those of its delta: JSON objects, separated by commas.
	Changes []byte
	// Revision is that of the last change. It is set when the batch has run, and
	// stays zero if the commit was refused for a conflict.
	Revision int64
}

// WatchCommit returns the commit that a batch will make, or nil if it is no write.
func WatchCommit(batch *pgx.Batch) *Commit {
	query := Find(batch, "write")
	if query == nil {
		return nil
	}
	commit := &Commit{Changes: query.Arguments[2].([]byte)}
	read := query.Fn
	query.Fn = func(results pgx.BatchResults) error { return read(watchedResults{results, commit}) }
	return commit
}

type watchedResults struct {
	pgx.BatchResults
	commit *Commit
}

func (w watchedResults) QueryRow() pgx.Row { return w }

func (w watchedResults) Scan(into ...any) error {
	err := w.BatchResults.QueryRow().Scan(into...)
	w.commit.Revision = *into[0].(*int64)
	return err
}
