package history

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/model/tla"
)

func summary(h History) string {
	var lines []string
	for _, e := range h {
		lines = append(lines, fmt.Sprint(e.Process, " ", e.Type, " ", e.F, " ", e.Key, " ", e.Value))
	}
	return strings.Join(lines, "; ")
}

func TestAnEntryThatNestsWithoutEndIsRefused(t *testing.T) {
	for _, level := range []string{"[", "#a #_[] "} {
		_, err := Read(strings.NewReader("\n{:value " + strings.Repeat(level, 1<<20)))
		if !strings.HasPrefix(fmt.Sprint(err), "line 2: bad EDN: the entry passes the limit") {
			t.Errorf("%s: got %v", level, err)
		}
	}
}

func TestANamespacedMapEqualsItsLongForm(t *testing.T) {
	h, err := Read(strings.NewReader(`^{:a 1} #:op{:process 0 :type :invoke :f :write :error {:a (1 ...) ...} :value
		[#:a{:b 1 :c/d 2 :_/e 3 "f" 4} {:a/b 1 :c/d 2 :e 3 "f" 4}]}`))
	if err != nil || !h[0].Value.Items()[0].Equal(h[0].Value.Items()[1]) {
		t.Errorf("got %s, %v", summary(h), err)
	}
}

func drawValue(t *rapid.T, depth int) tla.Value {
	parts := func() (values []tla.Value) {
		for range rapid.IntRange(0, 2).Draw(t, "size") {
			values = append(values, drawValue(t, depth-1))
		}
		return values
	}
	switch rapid.IntRange(0, 3+3*min(depth, 1)).Draw(t, "kind") {
	case 0:
		return tla.String(rapid.SampledFrom([]string{"", "null", "#set", "a\n\"é"}).Draw(t, "text"))
	case 1:
		return tla.Int(rapid.Int64().Draw(t, "number"))
	case 2:
		return tla.Bool(true)
	case 3:
		return Null
	case 4:
		return tla.Seq(parts()...)
	case 5:
		return tla.Set(parts()...)
	}
	var pairs []tla.Pair
	for _, key := range parts() {
		pairs = append(pairs, tla.Pair{Key: key, Value: drawValue(t, depth-1)})
	}
	return tla.Function(pairs...)
}

func TestSavedHistoryReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var r Recorder
		r.Invoke(0, "f", drawValue(t, 1), drawValue(t, 3)).OK(drawValue(t, 3))
		var saved bytes.Buffer
		if err := r.History().WriteJSON(&saved); err != nil {
			t.Fatal(err)
		}
		text := saved.String()
		if h, err := Read(&saved); err != nil || summary(h) != summary(r.History()) {
			t.Fatalf("%s was read as %s, %v", text, summary(h), err)
		}
	})
}

func TestRecorderPairsConcurrentCalls(t *testing.T) {
	var r Recorder
	var clients sync.WaitGroup
	for process := range 8 {
		clients.Go(func() {
			for range 50 {
				r.Invoke(process, "read", Null, Null).OK(Null)
			}
		})
	}
	clients.Wait()
	if operations, err := r.History().operations(); err != nil || len(operations) != 400 {
		t.Errorf("got %d operations, %v", len(operations), err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"process":0,"type":"invoke","f":"cas","value":[null,{"#map":[[1,2]]}]}`)
	f.Add(`[#a.B{:process 0, :type :ok, :f :get, :value {[1] #{\a 2N}} :t #inst "2020-01-01T00:00:00Z"} #_{}]`)
	f.Add(`[{"process":0,"type":"invoke","f":"a"}]`)
	f.Add(`({:process 0 :type :ok :f :a :value [#:a{:b 0x1N} #object[a 1 "\u0041"] ^:a \o1 #"a" 1/2 ##Inf #<a>]})`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Read(strings.NewReader(text)); err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("no line in %q", err)
		}
	})
}
