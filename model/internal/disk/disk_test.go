package disk

import (
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

const search = "0123456789abcdef"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openFolder(t *testing.T, path string, memory int) *Folder {
	folder := must(OpenFolder(path, memory))
	t.Cleanup(func() { folder.Close() })
	return folder
}

type candidate struct{ key, state [2]uint64 }

// newSift writes the offers of some batches, whose serial numbers start at serial.
func newSift(store Store, round int, linked bool, seen []Run, serial int, batches ...[]candidate) *Sift {
	task := &Sift{Seen: seen, Linked: linked, RunFile: Name(search, round, 0, Seen), FatesFile: Name(search, round, 0, Fates)}
	for b, batch := range batches {
		var words []uint64
		for i, c := range batch {
			words = AppendOffer(words, c.key, i, linked, c.state)
		}
		part := must(Write(store, Name(search, round, b, Candidates), words))[0]
		task.Offers = append(task.Offers, Offers{Part: part, FirstSerial: serial})
		serial += len(batch)
	}
	return task
}

func TestSiftAgreesWithAMap(t *testing.T) {
	folder := openFolder(t, t.TempDir(), 1<<30)
	var sifter Sifter
	rapid.Check(t, func(t *rapid.T) {
		linked := rapid.Bool().Draw(t, "linked")
		sifter.Filters = nil
		if bytes := rapid.SampledFrom([]int{0, 100_000, 1 << 30}).Draw(t, "filters"); bytes > 0 {
			sifter.Filters = NewFilters(bytes)
		}
		// Real keys are spread evenly, but no answer may depend on that.
		spread := rapid.SampledFrom([]uint64{0x9E3779B97F4A7C15, 1, 1 << 62, ^uint64(0)}).Draw(t, "spread")
		keys := rapid.SampledFrom([]uint64{3, 300, 30_000}).Draw(t, "keys")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		type first struct {
			serial int
			state  [2]uint64
		}
		known := map[[2]uint64]first{}
		var seen []Run
		serial := 1
		for round := range rapid.IntRange(1, 8).Draw(t, "rounds") {
			batches := make([][]candidate, rapid.IntRange(1, 3).Draw(t, "batches"))
			for b := range batches {
				for range rapid.SampledFrom([]int{1, 5, blockEntries, 4000}).Draw(t, "size") {
					n := random.Uint64N(keys)
					batches[b] = append(batches[b], candidate{key: [2]uint64{n * spread, n}, state: [2]uint64{0, random.Uint64N(2)}})
				}
			}
			task := newSift(folder, round, linked, seen, serial, batches...)
			result := must(sifter.Do(folder, task))
			if again := must(sifter.Do(folder, task)); !reflect.DeepEqual(again, result) {
				t.Fatalf("the task gave %+v, and then %+v", result, again)
			}
			for b, batch := range batches {
				var want []Fate
				before := len(known)
				for i, c := range batch {
					kept, isKnown := known[c.key]
					if !isKnown {
						kept = first{serial, c.state}
						known[c.key] = kept
					}
					if linked || !isKnown {
						want = append(want, Fate{Index: i, Kept: kept.serial, Differs: kept.state != c.state})
					}
					serial++
				}
				got := slices.Collect(ReadFates(must(result.Fates[b].Append(folder, nil))))
				if !slices.Equal(got, want) || result.Fresh[b] != len(known)-before {
					t.Fatalf("round %d, batch %d: got %d new of %v, want %d of %v", round, b, result.Fresh[b], got, len(known)-before, want)
				}
			}
			seen = result.Seen
		}
	})
}

func TestDamageIsNeverMisread(t *testing.T) {
	path := t.TempDir()
	folder := openFolder(t, path, 0)
	var sifter Sifter
	var batch []candidate
	for n := range uint64(2*blockEntries + 1) {
		batch = append(batch, candidate{key: [2]uint64{n * 0x9E3779B97F4A7C15, n}})
	}
	seen := must(sifter.Do(folder, newSift(folder, 1, false, nil, 1, batch))).Seen
	twin := must(sifter.Do(folder, newSift(folder, 2, false, nil, 1, batch))).Seen
	task := newSift(folder, 3, false, seen, 1000, batch)
	for _, name := range []string{seen[0].File, task.Offers[0].File} {
		file := filepath.Join(path, name)
		whole := must(os.ReadFile(file))
		variants := [][]byte{nil, whole[:len(whole)-1], make([]byte, len(whole)), must(os.ReadFile(filepath.Join(path, twin[0].File)))}
		for at := 0; at < len(whole); at += 61 {
			flipped := slices.Clone(whole)
			flipped[at] ^= 1 << (at % 8)
			variants = append(variants, flipped)
		}
		for i, variant := range variants {
			check(t, os.WriteFile(file, variant, 0o600))
			if _, err := sifter.Do(folder, task); !errors.Is(err, ErrDamaged) {
				t.Fatalf("%s, variant %d: got %v", name, i, err)
			}
		}
		check(t, os.Remove(file))
		if _, err := sifter.Do(folder, task); !errors.Is(err, ErrDamaged) {
			t.Fatalf("without %s: got %v", name, err)
		}
		check(t, os.WriteFile(file, whole, 0o600))
	}
	if result, err := sifter.Do(folder, task); err != nil || result.Fresh[0] != 0 {
		t.Fatalf("mended: got %+v, %v", result, err)
	}
}

func TestARunFromAnotherAttemptIsRefused(t *testing.T) {
	folder := openFolder(t, t.TempDir(), 0)
	var sifter Sifter
	first, other := []candidate{{key: [2]uint64{1, 1}}}, []candidate{{key: [2]uint64{2, 2}}}
	seen := must(sifter.Do(folder, newSift(folder, 1, false, nil, 1, first))).Seen
	must(sifter.Do(folder, newSift(folder, 1, false, nil, 1, other)))
	if result, err := sifter.Do(folder, newSift(folder, 2, false, seen, 2, other)); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestNoCheckpointFollowsAFailedSync(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs a file that cannot be synced")
	}
	path := t.TempDir()
	folder := openFolder(t, path, 0)
	check(t, folder.Save([]byte("first"), nil))
	name := Name(search, 1, 0, States)
	file := filepath.Join(path, name)
	check(t, os.Symlink(os.DevNull, file))
	if folder.Save([]byte("second"), map[string]bool{name: true}) == nil {
		t.Fatal("the file was synced")
	}
	// Having dropped the data, the system has no more to complain of.
	check(t, os.Remove(file))
	check(t, os.WriteFile(file, nil, 0o600))
	err := folder.Save([]byte("second"), map[string]bool{name: true})
	if content := must(folder.Load()); err == nil || string(content) != "first" {
		t.Errorf("got the checkpoint %q, %v", content, err)
	}
}

func TestACheckpointOutlivesAFailureToSaveTheNext(t *testing.T) {
	path := t.TempDir()
	folder := openFolder(t, path, 1<<20)
	old := must(Write(folder, Name(search, 1, 0, States), []uint64{7}))[0]
	check(t, folder.Save([]byte("first"), map[string]bool{old.File: true}))
	next := must(Write(folder, Name(search, 2, 0, States), []uint64{8}))[0]
	check(t, folder.Remove(old.File))
	check(t, os.Mkdir(filepath.Join(path, draftName), 0o777))
	if folder.Save([]byte("second"), map[string]bool{next.File: true}) == nil {
		t.Fatal("a checkpoint was saved over a folder")
	}
	check(t, folder.Close())

	folder = openFolder(t, path, 0)
	if content := must(folder.Load()); string(content) != "first" {
		t.Fatalf("got the checkpoint %q", content)
	}
	check(t, folder.Resume(map[string]bool{old.File: true}))
	if words := must(old.Append(folder, nil)); words[0] != 7 {
		t.Errorf("got %v", words)
	}
	if _, err := next.Append(folder, nil); !errors.Is(err, ErrDamaged) {
		t.Errorf("a file from after the checkpoint is still there: %v", err)
	}
}
