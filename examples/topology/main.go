// Topology runs one node, or a client, and prints the cluster's changes. In three terminals:
//
//	go run ./examples/topology -id a -listen 127.0.0.1:7001
//	go run ./examples/topology -id b -seeds 127.0.0.1:7001
//	go run ./examples/topology -id c -seeds 127.0.0.1:7001
//
// Ctrl-C makes a node leave.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/lockstep/lockstep/impl/topology"
)

func main() {
	var config topology.Config
	flag.StringVar(&config.ID, "id", "", "the node's name (default: its address)")
	flag.StringVar(&config.Meta, "meta", "", "the node's metadata")
	flag.StringVar(&config.Listen, "listen", "", "the address to listen on (default: a free loopback port)")
	flag.BoolVar(&config.DirectOnly, "direct", false, "bridge only to neighbours")
	flag.Func("seeds", "addresses of other nodes, separated by commas", func(list string) error {
		config.Seeds = append(config.Seeds, strings.Split(list, ",")...)
		return nil
	})
	client := flag.Bool("client", false, "follow the cluster without joining it")
	flag.Parse()

	run := join
	if *client {
		run = follow
	}
	if err := run(config); err != nil {
		log.Fatal(err)
	}
}

func join(config topology.Config) error {
	node, err := topology.Start(config)
	if err != nil {
		return err
	}
	fmt.Println("listening on", node.Addr())
	err = printEvents(node.View)
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return errors.Join(err, node.Leave(ctx))
}

func follow(config topology.Config) error {
	client, err := topology.Follow(config)
	if err != nil {
		return err
	}
	return errors.Join(printEvents(client.View), client.Close())
}

// printEvents returns on Ctrl-C.
func printEvents(view *topology.View) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	watcher := view.Watch()
	defer watcher.Close()
	for {
		event, err := watcher.Next(ctx)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		fmt.Println(event, "at", event.Member.Addr+detail(event))
	}
}

func detail(event topology.Event) string {
	switch {
	case event.Member.Left:
		return ", which left"
	case !event.Up:
		return ", which failed"
	case event.Member.Meta != "":
		return fmt.Sprintf(", with %q", event.Member.Meta)
	}
	return ""
}
