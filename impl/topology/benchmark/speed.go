package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

type figures struct {
	// form ends when all know all, and connect when they also have every connection that they want.
	form, connect, oneMore            time.Duration
	formBytes, idleBytes, idlePackets float64
}

const (
	// rest lets gossip about a change die down before idle traffic is measured.
	rest    = 5 * time.Second
	idleFor = 5 * time.Second
)

// compareSpeed lets the libraries take turns at forming a cluster.
func compareSpeed(nodes, runs int) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "library\tform %d\tconnect\tone more\tbytes to form\tidle bytes/s\tidle packets/s\t\n", nodes)
	results := make([][]figures, len(libraries))
	for run := range runs {
		for i, l := range libraries {
			log.Printf("run %d of %s", run+1, l.name)
			f, err := measureSpeed(l, nodes)
			if err != nil {
				return fmt.Errorf("%s: %w", l.name, err)
			}
			results[i] = append(results[i], f)
			fmt.Fprintf(table, "%s\t%.1f ms\t%.1f ms\t%.1f ms\t%.0f\t%.0f\t%.0f\t\n", l.name,
				f.form.Seconds()*1e3, f.connect.Seconds()*1e3, f.oneMore.Seconds()*1e3, f.formBytes, f.idleBytes, f.idlePackets)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	compare := func(what string, of func(figures) time.Duration) {
		median, rival := sorted(results[0], of)[runs/2].Seconds(), sorted(results[1], of)
		fmt.Printf("%s: topology's median is %.1fx as fast as memberlist's median, and %.1fx as fast as its best run\n",
			what, rival[runs/2].Seconds()/median, rival[0].Seconds()/median)
	}
	compare("forming", func(f figures) time.Duration { return f.form })
	compare("one more", func(f figures) time.Duration { return f.oneMore })
	return nil
}

func sorted(runs []figures, of func(figures) time.Duration) []time.Duration {
	var times []time.Duration
	for _, f := range runs {
		times = append(times, of(f))
	}
	slices.Sort(times)
	return times
}

func measureSpeed(l library, nodes int) (f figures, err error) {
	c, err := newCluster(l)
	if err != nil {
		return f, err
	}
	defer func() { err = errors.Join(err, c.close()) }()
	began := time.Now()
	if f.form, err = c.grow(nodes - 1); err != nil {
		return f, err
	}
	if err := c.await(member.Connected); err != nil {
		return f, err
	}
	f.connect = time.Since(began)

	// What is sent just after the last node is known still belongs to forming.
	time.Sleep(rest)
	bytes, packets := c.sent()
	time.Sleep(idleFor)
	laterBytes, laterPackets := c.sent()
	f.idleBytes = (laterBytes - bytes) / idleFor.Seconds()
	f.idlePackets = (laterPackets - packets) / idleFor.Seconds()
	f.formBytes = bytes - f.idleBytes*(f.connect+rest).Seconds()
	f.oneMore, err = c.grow(1)
	return f, err
}
