// Command consulview joins a leader election and does a leader's work while it leads.
//
// Start `consul agent -dev`, then run this in several terminals with different names:
//
//	go run ./examples/consulview -id alice
//
// CONSUL_HTTP_ADDR and CONSUL_HTTP_TOKEN choose another agent.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/lockstep/lockstep/impl/consulview"
)

func main() {
	key := flag.String("key", "example/leader", "the Consul key that names the election")
	id := flag.String("id", fmt.Sprint("process-", os.Getpid()), "this candidate's name")
	flag.Parse()
	if err := run(consulview.Config{Key: *key, ID: *id}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(config consulview.Config) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	view, err := consulview.New(config)
	if err != nil {
		return err
	}
	return view.Lead(ctx, work)
}

func work(ctx context.Context, token uint64) error {
	ticks := time.Tick(time.Second)
	for ctx.Err() == nil {
		fmt.Println("working with fencing token", token)
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
	fmt.Println("stepped down:", context.Cause(ctx))
	return nil
}
