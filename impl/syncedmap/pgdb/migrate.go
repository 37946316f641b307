package pgdb

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
)

// A migration's version is its place in the order of file names, from 1.
//
//go:embed migrations/*.sql
var migrations embed.FS

// All steps are one statement that commits by itself, so that a client which dies
// cannot keep the lock. Each decides under the lock whether it is still due, and
// so a role that may not create tables can start on an up-to-date schema.
const (
	migrateSQL = `/* lockstep:migrate */ DO $steps$ BEGIN
	COMMIT; -- to choose the level: a step must see what was committed while it waited
	SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
	PERFORM pg_advisory_xact_lock(hashtext('lockstep_migrations'), hashtext(current_schema()));
	IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'lockstep_migrations') THEN
		CREATE TABLE lockstep_migrations (version integer PRIMARY KEY);
	END IF;
	IF EXISTS (SELECT FROM lockstep_migrations WHERE version > %[1]d) THEN
		RAISE 'the tables are newer than version %[1]d, the last that this release knows';
	END IF;%[2]s
	COMMIT;
END $steps$`
	stepSQL = `
	IF NOT EXISTS (SELECT FROM lockstep_migrations WHERE version = %[1]d) THEN
		EXECUTE $migration$%[2]s$migration$;
		INSERT INTO lockstep_migrations VALUES (%[1]d);
	END IF;`
)

var allMigrationsSQL = loadMigrations()

func loadMigrations() string {
	files, _ := fs.Glob(migrations, "migrations/*.sql") // embedded, so neither call can fail
	var steps []byte
	for i, file := range files {
		text, _ := migrations.ReadFile(file)
		steps = fmt.Appendf(steps, stepSQL, i+1, text)
	}
	return fmt.Sprintf(migrateSQL, len(files), steps)
}

func migrate(ctx context.Context, db DB) error {
	if err := Exec(ctx, db, allMigrationsSQL); err != nil {
		return fmt.Errorf("pgdb: migrate: %w", err)
	}
	return nil
}
