// Package syncedmap binds the synced map in impl/syncedmap to its specs.
package syncedmap

import (
	"context"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/systems/syncedmap/internal/workload"
	"github.com/lockstep/lockstep/internal/postgres"
)

// System returns the synced map's driver, workloads and real back end.
func System() checker.System {
	return checker.System{
		Name:      "syncedmap",
		Manifest:  "spec/tla/syncedmap/manifest.json",
		Drive:     drive,
		Histories: workload.Histories(),
		Explore:   true,
		Real: &checker.Backend{
			Start:    startServer,
			Flag:     "postgres",
			Usage:    "use the PostgreSQL server at this `DSN`, inside schemas that are removed afterwards",
			Fence:    func(dir string) map[string]string { return map[string]string{"PGHOST": dir} },
			Parallel: 2,
			Code:     "the SQL itself",
		},
	}
}

func drive(env *checker.Env) (checker.Driver, error) {
	var db postgres.Database = postgres.StandinFor(env)
	if server, isReal := env.Server.(*postgres.Server); isReal {
		schema, err := server.OpenSerial()
		if err != nil {
			return nil, checker.Incomplete(err)
		}
		db = schema
	}
	if env.Module == "Recovery" {
		return driveRecovery(env, db)
	}
	return driveSyncedMap(env, db)
}

func startServer(ctx context.Context, options checker.ServerOptions) (checker.Server, error) {
	server, err := postgres.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	return server, nil
}
