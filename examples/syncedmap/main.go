// Command syncedmap runs two replicas of a response service on one PostgreSQL
// database, and shows that both serve a response made while one could not listen.
//
//	go run ./examples/syncedmap -postgres 'host=127.0.0.1 dbname=scratch'
//
// It creates the synced map's tables in that database.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"time"
)

func main() {
	dsn := flag.String("postgres", "", "the database's connection string (required)")
	serve := flag.Bool("serve", false, "keep serving after the demonstration, until Ctrl-C")
	flag.Parse()
	if *dsn == "" {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, *dsn, *serve)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, dsn string, serve bool) error {
	a, err := startReplica(ctx, "a", dsn)
	if err != nil {
		return err
	}
	defer a.close()
	b, err := startReplica(ctx, "b", dsn)
	if err != nil {
		return err
	}
	defer b.close()
	fmt.Fprintf(out, "replica a serves %s\nreplica b serves %s\n", a.url, b.url)
	if err := demonstrate(ctx, out, a, b); err != nil {
		return err
	}
	if serve {
		<-ctx.Done()
	}
	return nil
}

func demonstrate(ctx context.Context, out io.Writer, a, b *replica) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var failures error
	show := func(r *replica, method, path, body string) {
		answer, err := call(ctx, method, r.url+path, body)
		failures = errors.Join(failures, err)
		fmt.Fprintf(out, "  %s %s on %s: %s\n", method, path, r.name, answer)
	}
	id := rand.Text()[:8]
	path := "/responses/" + id

	fmt.Fprintln(out, "b's listener is terminated, and cannot reconnect")
	if err := b.cutListener(ctx); err != nil {
		return err
	}
	if err := await(ctx, func() bool { return b.services.Err() != nil }); err != nil {
		return err
	}
	show(b, http.MethodGet, "/healthz", "")
	show(a, http.MethodPut, path, "hello from a")
	fmt.Fprintln(out, "b's cache has missed the response, but both replicas serve it")
	show(b, http.MethodGet, "/responses", "")
	show(a, http.MethodGet, path, "")
	show(b, http.MethodGet, path, "")

	fmt.Fprintln(out, "b reconnects, and hydrates its cache")
	b.cutOff.Store(false)
	if err := await(ctx, func() bool { return b.caches(id) }); err != nil {
		return err
	}
	show(b, http.MethodGet, "/responses", "")
	return failures
}

func call(ctx context.Context, method, url, body string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return strings.TrimSpace(fmt.Sprintf("%d %s", response.StatusCode, text)), err
}

func await(ctx context.Context, done func() bool) error {
	for !done() && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	return ctx.Err()
}
