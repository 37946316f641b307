package pgdb

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
)

// A migration's version is its place in the order of file names, from 1.
//
//go:embed migrations/*.sql
var migrations embed.FS

// Each step decides on the server, under the lock, whether it is still due. A
// role that may not create tables can thus start on an up-to-date schema.
const (
	beginMigrationsSQL = `/* lockstep:migrate */ DO $step$ BEGIN
	PERFORM pg_advisory_xact_lock(hashtext('lockstep_migrations'), hashtext(current_schema()));
	IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'lockstep_migrations') THEN
		CREATE TABLE lockstep_migrations (version integer PRIMARY KEY);
	END IF;
	IF EXISTS (SELECT FROM lockstep_migrations WHERE version > %[1]d) THEN
		RAISE 'the tables are newer than version %[1]d, the last that this release knows';
	END IF;
END $step$`
	migrationSQL = `/* lockstep:migrate */ DO $step$ BEGIN
	IF NOT EXISTS (SELECT FROM lockstep_migrations WHERE version = %[1]d) THEN
		EXECUTE $migration$%[2]s$migration$;
		INSERT INTO lockstep_migrations VALUES (%[1]d);
	END IF;
END $step$`
)

var migrationSteps = loadMigrations()

func loadMigrations() []string {
	files, _ := fs.Glob(migrations, "migrations/*.sql") // embedded, so neither call can fail
	steps := []string{fmt.Sprintf(beginMigrationsSQL, len(files))}
	for i, file := range files {
		text, _ := migrations.ReadFile(file)
		steps = append(steps, fmt.Sprintf(migrationSQL, i+1, text))
	}
	return steps
}

func migrate(ctx context.Context, db DB) error {
	err := Update(ctx, db, func(batch *pgx.Batch) {
		for _, step := range migrationSteps {
			batch.Queue(step)
		}
	})
	if err != nil {
		return fmt.Errorf("pgdb: migrate: %w", err)
	}
	return nil
}
