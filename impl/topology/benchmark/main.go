// Benchmark forms clusters on loopback with package topology and with hashicorp/memberlist, taking
// turns, and prints the times and the traffic. It is a module of its own, so that the main one does
// not depend on memberlist.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"sync"
	"text/tabwriter"
	"time"
)

// A member is a running node of either library.
type member interface {
	Addr() string
	Size() int
	// Sent returns the bytes and the packets (frames or datagrams) sent so far, without TCP's and UDP's headers.
	Sent() (bytes, packets uint64)
	Close() error
}

// A library starts a member, which joins the seed unless that is empty.
type library struct {
	name  string
	start func(id, seed string) (member, error)
	runs  []figures
}

type figures struct {
	form, oneMore                     time.Duration
	formBytes, idleBytes, idlePackets float64
}

const (
	giveUp = 3 * time.Minute
	// rest lets gossip about a change die down before idle traffic is measured.
	rest    = 5 * time.Second
	idleFor = 5 * time.Second
)

func main() {
	nodes := flag.Int("nodes", 32, "the size of the cluster")
	runs := flag.Int("runs", 3, "how many clusters each library forms")
	flag.Parse()
	if *nodes < 2 || *runs < 1 {
		log.Fatal("-nodes must be at least 2, and -runs at least 1")
	}
	ours, theirs := &library{name: "topology", start: startTopology}, &library{name: "memberlist", start: startMemberlist}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "library\tform %d\tone more\tbytes to form\tidle bytes/s\tidle packets/s\t\n", *nodes)
	for run := range *runs {
		for _, l := range []*library{ours, theirs} {
			log.Printf("run %d of %s", run+1, l.name)
			f, err := l.measure(*nodes)
			if err != nil {
				log.Fatalf("%s: %v", l.name, err)
			}
			l.runs = append(l.runs, f)
			fmt.Fprintf(table, "%s\t%.1f ms\t%.1f ms\t%.0f\t%.0f\t%.0f\t\n",
				l.name, f.form.Seconds()*1e3, f.oneMore.Seconds()*1e3, f.formBytes, f.idleBytes, f.idlePackets)
		}
	}
	if err := table.Flush(); err != nil {
		log.Fatal(err)
	}
	compare := func(what string, of func(figures) time.Duration) {
		median, rival := ours.sorted(of)[*runs/2].Seconds(), theirs.sorted(of)
		fmt.Printf("%s: topology's median is %.1fx as fast as memberlist's median, and %.1fx as fast as its best run\n",
			what, rival[*runs/2].Seconds()/median, rival[0].Seconds()/median)
	}
	compare("forming", func(f figures) time.Duration { return f.form })
	compare("one more", func(f figures) time.Duration { return f.oneMore })
}

func (l *library) sorted(of func(figures) time.Duration) []time.Duration {
	var times []time.Duration
	for _, f := range l.runs {
		times = append(times, of(f))
	}
	slices.Sort(times)
	return times
}

func (l *library) measure(nodes int) (f figures, err error) {
	seed, err := l.start("node-0", "")
	if err != nil {
		return f, err
	}
	c := cluster{seed}
	defer func() {
		for _, m := range c {
			err = errors.Join(err, m.Close())
		}
	}()
	if f.form, err = c.grow(l, nodes-1); err != nil {
		return f, err
	}
	// What is sent just after the last node is known still belongs to forming.
	time.Sleep(rest)
	bytes, packets := c.sent()
	time.Sleep(idleFor)
	laterBytes, laterPackets := c.sent()
	f.idleBytes, f.idlePackets = (laterBytes-bytes)/idleFor.Seconds(), (laterPackets-packets)/idleFor.Seconds()
	f.formBytes = bytes - f.idleBytes*(f.form+rest).Seconds()
	f.oneMore, err = c.grow(l, 1)
	return f, err
}

type cluster []member

// grow starts members at once, and returns how long it took until all knew all.
func (c *cluster) grow(l *library, count int) (time.Duration, error) {
	began, seed, size := time.Now(), (*c)[0].Addr(), len(*c)
	joiners, errs := make([]member, count), make([]error, count)
	var joining sync.WaitGroup
	for i := range joiners {
		joining.Go(func() { joiners[i], errs[i] = l.start(fmt.Sprint("node-", size+i), seed) })
	}
	joining.Wait()
	*c = append(*c, slices.DeleteFunc(joiners, func(m member) bool { return m == nil })...)
	if err := errors.Join(errs...); err != nil {
		return 0, err
	}
	for slices.ContainsFunc(*c, func(m member) bool { return m.Size() < len(*c) }) {
		if time.Since(began) > giveUp {
			return 0, fmt.Errorf("no full membership after %v", giveUp)
		}
		time.Sleep(200 * time.Microsecond)
	}
	return time.Since(began), nil
}

func (c cluster) sent() (bytes, packets float64) {
	for _, m := range c {
		b, p := m.Sent()
		bytes, packets = bytes+float64(b), packets+float64(p)
	}
	return bytes, packets
}
