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

func TestFormatsReadAlike(t *testing.T) {
	const want = `0 invoke cas "k" <<null, 2>>; 0 info cas null null; "c" invoke put null [a |-> {1, "}"}]`
	for name, c := range map[string]struct {
		text     string
		lastLine int
	}{
		"JSON": {`{"process":0,"type":"invoke","f":"cas","key":"k","value":[null,2.0],"time":1.5}
{"process":"nemesis","type":"start","value":0.5}
{"process":0,"type":"info","f":"cas","value":0.5,"error":["timeout"]}

{"process":"c","type":"invoke","f":"put","value":{"a":{"#set":["}",1]}}}`, 5},
		"a JSON array": {`[{"process":0,"type":"invoke","f":"cas",
  "key":"k","value":[null,2]}, {"process":0,"type":"info","f":"cas"}
  ,
  {"process":"c","type":"invoke","f":"put","value":{"a":{"#set":["}",1]}}}]`, 4},
		"JSON from jq": {`{
  "process":0,"type":"invoke","f":"cas","key":"k","value":[null,2]
}
{"process":0,"type":"info","f":"cas"}
{
  "process":"c","type":"invoke","f":"put","value":{"a":{"#set":["}",1]}}}`, 5},
		"EDN": {`; a run
{:process 0, :type :invoke, :f :cas, :key "k", :value [nil 2N], :time 1.5}
{:process :nemesis, :type :info, :f :start, :value {["n1"] #{"n2"}}}
#_{:process 9} {:process 0 :type :info :f :cas :value :timed-out :error [\} "\"}"]}
#jepsen.history.Op{:process :c, :type :invoke, :f :put, :value {:a #{1 "}"}}}`, 5},
		"EDN in a vector": {`[{:process 0, :type :invoke, ; }
  :f :cas, :key "k", :value (nil 2)}
 {:process 0, :type :info, :f :cas}
 {:process "c", :type :invoke, :f :put, :value {"a" #{1 \}}}}]`, 4},
	} {
		for _, text := range []string{c.text, "\uFEFF" + strings.ReplaceAll(c.text, "\n", "\t\r\n") + "\r\n\r\n"} {
			h, err := Read(strings.NewReader(text))
			if err != nil || summary(h) != want || h[2].Line != c.lastLine {
				t.Errorf("%s: got %s, %v", name, summary(h), err)
			}
		}
	}
}

func TestMalformedTextNamesTheLine(t *testing.T) {
	const json, edn = `{"process":0,"type":"invoke","f":"read"}` + "\n", "{:process 0 :type :invoke :f :read}\n"
	for _, c := range []struct{ text, want string }{
		{json + `{"process":0,`, "line 2: JSON ends too early"},
		{"[\n" + json + ",\n[]]", "line 4: expected an object"},
		{"[\n" + json + json + "]", "line 3: "},
		{"[\n" + json, "line 3: JSON ends too early"},
		{"[\n" + json + "]\n" + json, "line 4: more follows the array"},
		{json + `{"process":0,"type":"ok","f":"read","Value":1}`, `line 2: the field "value" is missing, and "Value" is unknown`},
		{edn + "{:process 0 :type :ok :f :read :value 1 :value 2}", "line 2: bad EDN: the entry has the field value twice"},
		{edn + "{:process 0 :type :ok :f :read :value [1 2 ...]}", "line 2: value: Clojure printed only a part"},
		{edn + "{:process 0 :type :ok :f :read :value [1 #]}", "line 2: value: Clojure printed only a part"},
		{edn + `{:process 0 :type :ok :f :read :value "\q"}`, "line 2: value: a string has the escape"},
		{edn + "{:process 0 :type :ok :f :read :value {:a}}", "line 2: value: a map has a key with no value"},
		{edn + "#_ [", "line 2: bad EDN: the form after #_ is never closed"},
		{json + `{"type":"ok","f":"read"}`, `line 2: the field "process" is missing`},
		{json + `{"process":0,"type":"ok","f":3}`, `line 2: the field "f" must be a string, not 3`},
		{json + `{"process":0,"type":"invok","f":"read"}`, `line 2: the type "invok" is not invoke, ok, fail or info (did you mean invoke?)`},
		{json + `{"process":0,"type":"ok","f":"read","value":[1.5]}`, "line 2: value: 1.5 is not a 64-bit integer"},
		{`{"lockstep-history":2}`, "line 1: the history is in a newer format"},
		{edn + "{:process 0\n:type", "line 2: bad EDN: the entry that starts here is never closed"},
		{edn + "{:process 0 :type}", "line 2: bad EDN"},
		{edn + "{:process 0]", "line 2: bad EDN"},
		{edn + "\noops", "line 3: bad EDN: expected a map"},
		{edn + "#{1}", "line 2: bad EDN: expected a map"},
		{"[" + edn, "line 2: bad EDN: the list of operations is never closed"},
		{edn + "{:process 0 :type :ok :f :read :value 09}", "line 2: value: 09 is not a number"},
		{edn + "{:value " + strings.Repeat("[", 1<<20), "line 2: bad EDN: the entry passes the limit"},
		{edn + "{:value " + strings.Repeat("#a #_[] ", 1<<20), "line 2: bad EDN: the entry passes the limit"},
	} {
		if _, err := Read(strings.NewReader(c.text)); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", brief(c.text), err, c.want)
		}
	}
}

func TestClojuresPrintedForms(t *testing.T) {
	for form, want := range map[string]string{
		`[0x7f -0XA 017 2r101 36rZ +3 4N 0xFN 5.0 6M 1e2 8/2]`:  `<<127, -10, 15, 5, 35, 3, 4, 15, 5, 6, 100, 4>>`,
		`[1/3 0.25 2.5E-1M ##Inf ##-Inf ##NaN]`:                 `<<1/3, 1/4, 1/4, Inf, -Inf, NaN>>`,
		`[0xffffffffffffffff 18446744073709551615N]`:            `<<18446744073709551615, 18446744073709551615>>`,
		`[:a/b :1 a.b$c <init> - +x a' a#]`:                     `<<"a/b", "1", "a.b$c", "<init>", "-", "+x", "a'", "a#">>`,
		`[\a \] \, \space \u0041 \o102 \é \\]`:                  `<<"a", "]", ",", " ", "A", "B", "é", "\\">>`,
		`"\u0041\102\"\\;\ud83d\ude00"`:                         `"AB\"\\;😀"`,
		`#"\d+\"]"`:                                             `"\\d+\\\"]"`,
		`#object[java.net.URI 0x5e1 "a]"]`:                      `<<"java.net.URI", "a]">>`,
		`#<Atom@1f: #<Foo>>`:                                    `"Atom@1f: #<Foo>"`,
		`#error {:cause "x" :trace [[a.b$c invoke "b.clj" 1]]}`: `[cause |-> "x", trace |-> <<<<"a.b$c", "invoke", "b.clj", 1>>>>]`,
		`[#my.Point{:x 1} #my.Point[1] #uuid "ab"]`:             `<<[x |-> 1], <<1>>, "ab">>`,
		`#inst "2020-01-01T01:00:00.000+01:00"`:                 `"2020-01-01T00:00:00Z"`,
		`[#'a/b 'c @d ^:e ^{:f 1} [1] #_ #_ 1 2 3]`:             `<<"a/b", "c", "d", <<1>>, 3>>`,
	} {
		// It is read both as the value, and as a field that does not matter.
		h, err := Read(strings.NewReader(fmt.Sprintf("{:process 0 :error %s :type :invoke :f :write :value %[1]s}", form)))
		if err != nil || h[0].Value.String() != want {
			t.Errorf("%s: got %s, %v", form, summary(h), err)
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
