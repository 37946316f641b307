package checker_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/history"
	"github.com/lockstep/lockstep/model/tla"
)

func ExampleGate() {
	var gate checker.Gate[string, error]
	var save checker.Call[error]

	// The code's call waits at its seam.
	_ = save.Start(func() error {
		fault, err := gate.Hold(context.Background(), "Write")
		return errors.Join(fault, err)
	})
	fmt.Println("Read:", gate.Release(checker.Is("Read"), nil))

	// A driver releases it just once: after each step, the checker waits until the code is blocked.
	_ = checker.Persist(context.Background(), time.Minute, func() error {
		return gate.Release(checker.Is("Write"), errors.New("the disk is full"))
	})
	fmt.Println("the code got:", save.Wait())
	// Output:
	// Read: declined
	// the code got: the disk is full
}

func ExampleCall() {
	reply := make(chan int)
	var take checker.Call[int]
	fmt.Println(take.Start(func() int { return <-reply }), take.Running(), take.Result())
	fmt.Println(take.Start(func() int { return 0 }))
	reply <- 7
	fmt.Println(take.Wait(), take.Running())
	// Output:
	// <nil> true 0
	// declined: the last call has not returned
	// 7 false
}

func ExampleDecline() {
	err := checker.Decline("%s is not running", "n1")
	fmt.Println(err, errors.Is(err, checker.ErrDeclined))
	// Output: declined: n1 is not running true
}

func ExampleIncomplete() {
	err := checker.Incomplete(errors.New("no server"))
	fmt.Println(errors.Is(err, checker.ErrIncomplete), checker.Incomplete(nil))
	// Output: true <nil>
}

var nodes = []tla.Value{tla.ModelValue("a"), tla.ModelValue("b")}

func ExampleOver() {
	terms := map[string]int{"b": 3}
	fmt.Println(checker.Over(nodes, func(n tla.Value) tla.Value { return tla.Int(terms[n.Text()]) }))
	// Output: (a :> 0 @@ b :> 3)
}

func ExampleWhere() {
	running := map[string]bool{"b": true}
	fmt.Println(checker.Where(nodes, func(n tla.Value) bool { return running[n.Text()] }))
	// Output: {b}
}

func ExamplePerNode() {
	terms := map[string]int{"b": 3}
	state, _ := checker.PerNode(nodes, func(n tla.Value) (tla.State, error) {
		term := terms[n.Text()]
		return tla.State{"term": tla.Int(term), "leads": tla.Bool(term > 0)}, nil
	})
	fmt.Println(state["term"])
	fmt.Println(state["leads"])

	_, err := checker.PerNode(nodes, func(tla.Value) (tla.State, error) { return nil, errors.New("it has two terms") })
	fmt.Println(err)
	// Output:
	// (a :> 0 @@ b :> 3)
	// (a :> FALSE @@ b :> TRUE)
	// node a: it has two terms
}

func ExampleNoWait() {
	events := make(chan string)
	next := func(ctx context.Context) (string, error) {
		select {
		case event := <-events:
			return event, nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	_, err := next(checker.NoWait())
	fmt.Println(err)
	// Output: context canceled
}

func ExamplePersist() {
	tries := 0
	err := checker.Persist(context.Background(), time.Minute, func() error {
		tries++
		if tries < 3 {
			return errors.New("no leader yet")
		}
		return nil
	})
	fmt.Println(tries, err)
	// Output: 3 <nil>
}

func crash(server string) checker.Fault {
	return func() (func() error, error) {
		fmt.Println("killed", server)
		return func() error {
			fmt.Println("restarted", server)
			return nil
		}, nil
	}
}

func ExampleTogether() {
	heal, _ := checker.Together(crash("a"), crash("b"))()
	_ = heal()
	// Output:
	// killed a
	// killed b
	// restarted a
	// restarted b
}

func ExampleEnv_Hurt() {
	// The checker makes the Env, with the faults of a Faulty server.
	env := &checker.Env{Inject: func(string) (func() error, error) { return crash("a")() }}
	_ = env.Hurt("kill", time.Millisecond)
	// Output:
	// killed a
	// restarted a
}

func ExampleJournal() {
	var record struct {
		checker.Journal
		Gains []checker.Moment
	}
	var clients sync.WaitGroup
	for range 2 {
		clients.Go(func() {
			record.Note(func(now checker.Moment) { record.Gains = append(record.Gains, now) })
		})
	}
	clients.Wait()
	fmt.Println(record.Gains[0].Order, record.Gains[1].Order, record.Err())
	record.Expect(len(record.Gains) == 1, "%d nodes lead", len(record.Gains))
	fmt.Println(record.Err() != nil)
	// Output:
	// 1 2 <nil>
	// true
}

func ExampleHistoryOf() {
	var journal checker.Journal
	write := checker.Operation{F: "write", Value: tla.Int(1), From: journal.Now()}
	read := checker.Operation{F: "read", Result: tla.Int(1), From: journal.Now(), To: journal.Now()}
	write.To, write.Failed = journal.Now(), true
	for _, event := range checker.HistoryOf([]checker.Operation{read, write}) {
		fmt.Println(event.Process, event.Type, event.F)
	}
	// Output:
	// 1 invoke write
	// 0 invoke read
	// 0 ok read
	// 1 fail write
}

// The plan is what each client writes to a register, before it reads it.
func ExampleWorkload() {
	spec, _ := history.Builtin("register")
	workload := checker.Workload[[]int64, history.History]{
		Name: "register",
		Draw: func(t *rapid.T, _ checker.Scope) []int64 {
			return rapid.SliceOfN(rapid.Int64Range(1, 9), 1, 5).Draw(t, "values")
		},
		Run: func(_ *checker.Env, values []int64) (history.History, error) {
			var register atomic.Int64 // the code under test
			var recorder history.Recorder
			var clients sync.WaitGroup
			for client, value := range values {
				clients.Go(func() {
					write := recorder.Invoke(client, "write", history.Null, tla.Int(value))
					register.Store(value)
					write.OK(history.Null)
					read := recorder.Invoke(client, "read", history.Null, history.Null)
					read.OK(tla.Int(register.Load()))
				})
			}
			clients.Wait()
			return recorder.History(), nil
		},
		Judge: func(env *checker.Env, h history.History) error { return checker.Linearizable(env, spec, h) },
	}

	// Put it in System.Histories, and the checker does this for each plan that it draws.
	env := &checker.Env{Context: context.Background()}
	recorded, _ := workload.Run(env, []int64{4, 7})
	fmt.Println(len(recorded), "events:", workload.Judge(env, recorded))
	// Output: 8 events: <nil>
}
