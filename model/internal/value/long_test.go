package value

import (
	"flag"
	"math/bits"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/tla"
)

// TestMain fixes the seed. Pass -rapid.seed=0 -rapid.checks=N for a wider search.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

const neverLong = 1 << 30

func heapKeeping(flatItems int) *Heap {
	return NewStore([]string{"m"}, nil, flatItems, flat.NewBudget(0)).NewHeap(4, func(work func()) error { work(); return nil })
}

func drawHeap(t *rapid.T) *Heap {
	return heapKeeping(rapid.SampledFrom([]int{0, 1, 2, 5, 16, 70}).Draw(t, "flat items"))
}

// drawItems gives few distinct items or many, and now and then one that cannot be compared with the rest.
func drawItems(t *rapid.T) []tla.Value {
	length := rapid.SampledFrom([]int{0, 1, 1, 2, 3, 20, 100}).Draw(t, "length")
	numbers := rapid.SliceOfN(rapid.IntRange(1, rapid.SampledFrom([]int{1, 2, 300}).Draw(t, "range")), length, length).Draw(t, "items")
	inTuples := rapid.IntRange(0, 3).Draw(t, "sort") == 0
	items := make([]tla.Value, length)
	for i, n := range numbers {
		items[i] = tla.Int(n)
		if n == 7 {
			items[i] = tla.ModelValue("m")
		}
		if inTuples {
			items[i] = tla.Seq(items[i])
		}
	}
	return items
}

// outcomeOf returns what work gives, or the fault that it meets.
func outcomeOf(h *Heap, work func() ID) (id ID, text string) {
	mark := h.Mark()
	defer func() {
		if thrown := recover(); thrown != nil {
			h.Pop(mark)
			id, text = None, string(thrown.(Fault))
		}
	}()
	id = work()
	return id, h.Export(id, nil).String()
}

// operation takes two values of its family, and two numbers from which it makes the positions that it needs.
type operation func(h *Heap, a, b ID, i, j int) ID

// itemOf returns some item of a value, or 1 if it has none.
func itemOf(h *Heap, id ID, i int) ID {
	if h.Length(id) == 0 {
		return Index(1)
	}
	return h.ItemAt(id, i%h.Length(id))
}

func replaceOne(h *Heap, a, b ID, i, j int) ID {
	if h.Length(a) == 0 {
		return a
	}
	return h.Replace(a, i%h.Length(a), itemOf(h, b, j))
}

type family struct {
	from    func(items []tla.Value) tla.Value
	changes []operation // give another of the family
}

var families = map[string]family{
	"sequences": {
		from: func(items []tla.Value) tla.Value { return tla.Seq(items...) },
		changes: []operation{
			replaceOne,
			func(h *Heap, a, b ID, i, _ int) ID { return h.Append(a, itemOf(h, b, i)) },
			func(h *Heap, a, b ID, _, _ int) ID { return h.Concatenate(a, b) },
			func(h *Heap, a, b ID, _, _ int) ID { return h.Merge(a, b) },
			func(h *Heap, a, _ ID, _, _ int) ID { return h.Slice(a, min(1, h.Length(a)), h.Length(a)) },
			func(h *Heap, a, _ ID, i, j int) ID {
				i, j = i%(h.Length(a)+1), j%(h.Length(a)+1)
				return h.Slice(a, min(i, j), max(i, j))
			},
		},
	},
	"sets": {
		from: func(items []tla.Value) tla.Value { return tla.Set(items...) },
		changes: []operation{
			func(h *Heap, a, b ID, i, _ int) ID { return h.Insert(a, itemOf(h, b, i)) },
			func(h *Heap, a, b ID, i, _ int) ID { return h.Remove(a, itemOf(h, b, i)) },
			func(h *Heap, a, b ID, _, _ int) ID { return h.Union(a, b) },
			func(h *Heap, a, b ID, _, _ int) ID { return h.Intersect(a, b) },
			func(h *Heap, a, b ID, _, _ int) ID { return h.Difference(a, b) },
			func(h *Heap, a, b ID, _, _ int) ID { return h.BigUnion(h.Set(a, b)) },
			func(h *Heap, _, _ ID, i, _ int) ID { return h.Listed(h.Range(Index(1), Index(i%200))) },
		},
	},
	"functions": {
		from: func(items []tla.Value) tla.Value {
			var pairs []tla.Pair
			for i, key := range tla.Set(items...).Members() {
				pairs = append(pairs, tla.Pair{Key: key, Value: items[i]})
			}
			return tla.Function(pairs...)
		},
		changes: []operation{replaceOne, func(h *Heap, a, b ID, _, _ int) ID { return h.Merge(a, b) }},
	},
}

var questions = []operation{
	func(h *Heap, a, b ID, _, _ int) ID { return Index(h.Compare(a, b)) },
	func(h *Heap, a, b ID, _, _ int) ID { return Bool(h.Equal(a, b)) },
	func(h *Heap, a, b ID, _, _ int) ID { return Bool(h.Contains(h.Set(a), b)) },
	func(h *Heap, a, _ ID, i, _ int) ID { return itemOf(h, a, i) },
	func(h *Heap, a, b ID, _, _ int) ID { return Index(int(h.inclusion(keysOf(h, a), keysOf(h, b)))) },
	applyToKeysOf,
	func(h *Heap, a, _ ID, _, _ int) ID { return Index(h.Count(keysOf(h, a))) },
	func(h *Heap, a, b ID, i, _ int) ID { return Bool(h.Contains(keysOf(h, a), itemOf(h, keysOf(h, b), i))) },
	func(h *Heap, a, _ ID, i, _ int) ID {
		allowed := h.Union(h.Range(Index(1), Index(i%400)), h.Set(h.ModelValue("m")))
		if a.IsListed() {
			return Index(int(h.inclusion(a, allowed)))
		}
		return Index(int(h.Membership(h.Functions(h.Domain(a), allowed), a)))
	},
}

// applyToKeysOf applies a function to its own keys, often enough to move a cursor, and then to a key of another.
func applyToKeysOf(h *Heap, f, other ID, i, _ int) ID {
	if f.IsListed() {
		return f
	}
	var cursor Cursor
	mark := h.Mark()
	for _, key := range slices.Concat(h.Members(h.Domain(f)), []ID{itemOf(h, h.Domain(other), i)}) {
		if h.IsLong(f) {
			h.Push(h.ApplyLong(&cursor, f, key))
		} else {
			h.Push(h.Apply(f, key))
		}
	}
	return h.PopTuple(mark)
}

func keysOf(h *Heap, id ID) ID {
	if id.IsListed() {
		return id
	}
	return h.Domain(id)
}

// twins is a value in a heap that has trees, and in one that does not.
type twins struct{ long, flat ID }

// grow makes values from one another, and holds each step to what the same step does with flat values.
func grow(t *rapid.T, h, plain *Heap) []twins {
	f := families[rapid.SampledFrom([]string{"sequences", "sets", "functions"}).Draw(t, "family")]
	var made []twins
	for range 4 {
		v := f.from(drawItems(t))
		made = append(made, twins{h.Import(v), plain.Import(v)})
	}
	for range 25 {
		a, b := rapid.SampledFrom(made).Draw(t, "a"), rapid.SampledFrom(made).Draw(t, "b")
		i, j := rapid.IntRange(0, 999).Draw(t, "i"), rapid.IntRange(0, 999).Draw(t, "j")
		both := func(do operation) twins {
			long, got := outcomeOf(h, func() ID { return do(h, a.long, b.long, i, j) })
			flat, want := outcomeOf(plain, func() ID { return do(plain, a.flat, b.flat, i, j) })
			if got != want {
				t.Fatalf("for %s and %s\ngot  %s\nwant %s", plain.Show(a.flat), plain.Show(b.flat), got, want)
			}
			return twins{long, flat}
		}
		for _, question := range questions {
			both(question)
		}
		next := both(f.changes[rapid.IntRange(0, len(f.changes)-1).Draw(t, "change")])
		if next.long != None && h.Length(next.long) < 400 {
			made = append(made, next)
		}
	}
	return made
}

func isBalanced(h *Heap, t tree) bool {
	if h.isLeaf(t) {
		return h.size(t) <= h.leafSize
	}
	left, right := h.halves(t)
	difference := h.height(left) - h.height(right)
	return -1 <= difference && difference <= 1 && isBalanced(h, left) && isBalanced(h, right)
}

func TestALongValueHasOneIDHoweverItIsBuilt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, plain := drawHeap(t), heapKeeping(neverLong)
		for _, v := range grow(t, h, plain) {
			if h.Import(plain.Export(v.flat, nil)) != v.long {
				t.Fatalf("%s has two IDs", h.Show(v.long))
			}
			if h.IsLong(v.long) && !isBalanced(h, h.root(v.long)) {
				t.Fatalf("the tree of %s is out of balance", h.Show(v.long))
			}
		}
	})
}

func TestLogsThatShareTheirItemsAreConvertedWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, plain := drawHeap(t), heapKeeping(neverLong)
		known := map[ID]tla.Value{}
		for _, v := range rapid.Permutation(grow(t, h, plain)).Draw(t, "order") {
			if got := h.Export(v.long, known); !got.Equal(plain.Export(v.flat, nil)) || h.Import(got) != v.long {
				t.Fatalf("%s was exported as %s, and imported as %s", plain.Show(v.flat), got, h.Show(h.Import(got)))
			}
		}
	})
}

func TestAHashDependsOnContentAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, plain := drawHeap(t), heapKeeping(neverLong)
		other := heapKeeping(h.flatItems)
		packer, otherPacker := NewPacker(h), NewPacker(other)
		owners := map[Hash]ID{}
		for _, v := range grow(t, h, plain) {
			hash := packer.Hash([]ID{v.long})
			if hash != otherPacker.Hash([]ID{other.Import(plain.Export(v.flat, nil))}) {
				t.Fatalf("%s has two hashes", h.Show(v.long))
			}
			if owner, isTaken := owners[hash]; isTaken && owner != v.long {
				t.Fatalf("%s and %s have one hash", h.Show(owner), h.Show(v.long))
			}
			owners[hash] = v.long
		}
	})
}

func TestTablesThatReferToEarlierOnesAreReadWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, plain := drawHeap(t), heapKeeping(neverLong)
		var shelves []Table
		open := func(shelf Shelf) Table { return slices.Clone(shelves[shelf]) }
		packer, reader := NewPacker(h), NewReader(h, open)
		packer.ReferTo(reader, rapid.IntRange(0, 10).Draw(t, "fewest"))
		for i, v := range grow(t, h, plain) {
			ref := packer.Add(v.long)
			shelves = append(shelves, slices.Clone(packer.Take()))
			if got := reader.Read(open(Shelf(i)), Shelf(i), ref); got != v.long {
				t.Fatalf("wrote %s, and read %s", h.Show(v.long), h.Show(got))
			}
			fresh := heapKeeping(h.flatItems)
			if got := NewReader(fresh, open).Read(open(Shelf(i)), NoShelf, ref); got != fresh.Import(plain.Export(v.flat, nil)) {
				t.Fatalf("wrote %s, and another store read %s", h.Show(v.long), fresh.Show(got))
			}
		}
	})
}

// A Thue-Morse word and its opposite have one value in any polynomial modulo 2^64.
func TestLongValuesWithOneTreeHashAreToldApart(t *testing.T) {
	h := heapKeeping(256)
	var word, opposite []ID
	for i := range uint(4096) {
		word = append(word, Index(bits.OnesCount(i)%2))
		opposite = append(opposite, Index(1-bits.OnesCount(i)%2))
	}
	if h.treeHash(h.plant(word)) != h.treeHash(h.plant(opposite)) {
		t.Fatal("the hashes differ, so this tests nothing")
	}
	a, b := h.Tuple(word...), h.Tuple(opposite...)
	if packer := NewPacker(h); a == b || packer.Hash([]ID{a}) == packer.Hash([]ID{b}) {
		t.Error("they were taken for one value")
	}
}

func TestASequencePastTheLongestHalts(t *testing.T) {
	defer func() {
		if got := recover(); got != (Halt{errTooLong}) {
			t.Errorf("want a halt, got %v", got)
		}
	}()
	h := heapKeeping(256)
	s := h.Tuple(True)
	for range 27 {
		s = h.Concatenate(s, s)
	}
}
