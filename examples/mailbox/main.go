// Command mailbox runs three senders and a reader, and records their steps:
//
//	go run . -letters 100 | lockstep validate Mailbox.tla -
package main

import (
	"bufio"
	"errors"
	"flag"
	"log"
	"os"
	"sync"

	"github.com/lockstep/lockstep/checker/record"
)

const capacity = 4

type mailbox struct {
	changed   *sync.Cond
	letters   []string
	sent      map[string]int
	delivered int
	log       *record.Log
}

func (m *mailbox) send(sender string) {
	m.changed.L.Lock()
	defer m.changed.L.Unlock()
	for len(m.letters) == capacity {
		m.changed.Wait()
	}
	m.letters = append(m.letters, sender)
	m.sent[sender]++
	m.log.Step("Send", record.Values{"s": sender}, m.state())
	m.changed.Broadcast()
}

func (m *mailbox) deliver() {
	m.changed.L.Lock()
	defer m.changed.L.Unlock()
	for len(m.letters) == 0 {
		m.changed.Wait()
	}
	m.letters = m.letters[1:]
	m.delivered++
	m.log.Step("Deliver", nil, m.state())
	m.changed.Broadcast()
}

// state shows two of the spec's four variables. The model supplies the rest.
func (m *mailbox) state() record.Values {
	return record.Values{"sent": m.sent, "delivered": m.delivered}
}

func main() {
	letters := flag.Int("letters", 100, "how many letters to send; each takes two steps")
	flag.Parse()
	out := bufio.NewWriter(os.Stdout)
	m := &mailbox{changed: sync.NewCond(new(sync.Mutex)), sent: map[string]int{"a": 0, "b": 0, "c": 0}, log: record.New(out)}
	for i, sender := range []string{"a", "b", "c"} {
		go func() {
			for n := i; n < *letters; n += 3 {
				m.send(sender)
			}
		}()
	}
	for range *letters {
		m.deliver()
	}
	if err := errors.Join(m.log.Err(), out.Flush()); err != nil {
		log.Fatal(err)
	}
}
