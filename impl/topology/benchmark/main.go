// Benchmark runs package topology beside hashicorp/memberlist with its LAN defaults, on loopback.
// It is a module of its own, so that the main one does not depend on memberlist.
//
//	benchmark [PART...]
//
// The parts are speed, faults, large and overload. Without any, it runs them all.
package main

import (
	"flag"
	"fmt"
	"log"
	"slices"
)

func main() {
	nodes := flag.Int("nodes", 32, "the size of the cluster in the part speed")
	runs := flag.Int("runs", 3, "how often each library is timed")
	flag.Parse()
	if *nodes < 2 || *runs < 1 {
		log.Fatal("-nodes must be at least 2, and -runs at least 1")
	}
	if flag.Arg(0) == childCommand {
		if err := runChild(flag.Args()[1:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	parts := map[string]func() error{
		"speed":    func() error { return compareSpeed(*nodes, *runs) },
		"faults":   func() error { return compareFaults(*runs) },
		"large":    compareLarge,
		"overload": compareOverload,
	}
	chosen := flag.Args()
	if len(chosen) == 0 {
		chosen = []string{"speed", "faults", "large", "overload"}
	}
	if i := slices.IndexFunc(chosen, func(name string) bool { return parts[name] == nil }); i >= 0 {
		log.Fatalf("there is no part %q: choose speed, faults, large or overload", chosen[i])
	}
	for _, name := range chosen {
		fmt.Printf("\n== %s\n", name)
		if err := parts[name](); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}
