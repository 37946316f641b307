package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep/lockstep/impl/syncedmap/distributed"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

const maxPromptBytes = 1 << 20

type replica struct {
	name, url string
	pool      *pgxpool.Pool
	services  *distributed.DistributedServices
	server    http.Server

	// These two, and dial, exist only to stage the outage.
	cutOff      atomic.Bool
	listenerPID atomic.Uint32
}

func startReplica(ctx context.Context, name, dsn string) (r *replica, err error) {
	r = &replica{name: name}
	if r.pool, err = pgxpool.New(ctx, dsn); err != nil {
		if unparsed, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			unparsed.ConnString = "-postgres" // pgx would quote it, and misses some passwords
		}
		return nil, err
	}
	config := distributed.Config{ReplicaID: name, Bus: pgbus.Config{Dial: r.dial}}
	if r.services, err = distributed.Open(ctx, r.pool, config); err != nil {
		r.pool.Close()
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		r.close()
		return nil, err
	}
	r.url = "http://" + listener.Addr().String()
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /responses/{id}", r.generate)
	mux.HandleFunc("GET /responses/{id}", r.get)
	mux.HandleFunc("GET /responses", func(w http.ResponseWriter, _ *http.Request) { reply(w, r.services.Responses.List(), nil) })
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { reply(w, "listening", r.services.Err()) })
	r.server.Handler, r.server.ReadHeaderTimeout = mux, 10*time.Second
	go func() { _ = r.server.Serve(listener) }() // it ends at close
	return r, nil
}

func (r *replica) close() {
	_ = r.server.Close() // the process is ending
	r.services.Close()
	r.pool.Close()
}

// generate stands in for a model: it streams the prompt back, a word at a time.
func (r *replica) generate(w http.ResponseWriter, request *http.Request) {
	prompt, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxPromptBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	ctx, id, responses := request.Context(), request.PathValue("id"), &r.services.Responses
	if err := responses.Begin(ctx, pgstore.ResponseMetadata{ID: id}, nil); err != nil {
		reply(w, id, err)
		return
	}
	status := "completed"
	for token := range strings.SplitAfterSeq(string(prompt), " ") {
		if err = responses.Append(id, token); err != nil {
			status = "failed"
			break
		}
	}
	// A response that has begun is finished, even if its client has gone.
	reply(w, id, errors.Join(err, responses.Finish(context.WithoutCancel(ctx), id, status)))
}

func (r *replica) get(w http.ResponseWriter, request *http.Request) {
	response, found, err := r.services.Responses.Get(request.Context(), request.PathValue("id"))
	if err == nil && !found {
		http.NotFound(w, request)
		return
	}
	reply(w, response, err)
}

// reply answers an outage with 503, never with 404.
func reply[T any](w http.ResponseWriter, value T, err error) {
	switch {
	case errors.Is(err, syncstate.ErrInvalid):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		slog.Warn("a request failed", "error", err)
		http.Error(w, "unavailable", http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value) // the client may have gone
	}
}

func (r *replica) caches(id string) bool {
	return slices.ContainsFunc(r.services.Responses.List(), func(m pgstore.ResponseMetadata) bool { return m.ID == id })
}

func (r *replica) dial(ctx context.Context) (pgbus.Listener, error) {
	if r.cutOff.Load() {
		return nil, errors.New("cut off for the demonstration")
	}
	conn, err := pgx.ConnectConfig(ctx, r.pool.Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	r.listenerPID.Store(conn.PgConn().PID())
	return conn, nil
}

func (r *replica) cutListener(ctx context.Context) error {
	r.cutOff.Store(true)
	_, err := r.pool.Exec(ctx, "SELECT pg_terminate_backend($1)", r.listenerPID.Load())
	return err
}
