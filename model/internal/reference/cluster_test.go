package reference

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/resolve"
	"github.com/lockstep/lockstep/model/internal/search"
)

// smallCluster has its bucket in memory, and deals orders out among its helpers.
type smallCluster struct {
	files   sync.Map // a name to its bytes
	helpers []*search.Helper
	dealt   int
}

type newFile struct {
	bytes.Buffer
	cluster *smallCluster
	name    string
}

func (f *newFile) Close() error {
	f.cluster.files.Store(f.name, f.Bytes())
	return nil
}

func (c *smallCluster) Create(name string) (io.WriteCloser, error) {
	return &newFile{cluster: c, name: name}, nil
}

func (c *smallCluster) ReadAt(name string, data []byte, offset int64) (int, error) {
	file, exists := c.files.Load(name)
	if !exists {
		return 0, fs.ErrNotExist
	}
	return bytes.NewReader(file.([]byte)).ReadAt(data, offset)
}

func (c *smallCluster) Discard(name string) { c.files.Delete(name) }

func (c *smallCluster) List() (names []string, err error) {
	for name := range c.files.Range {
		names = append(names, name.(string))
	}
	return names, nil
}

func (c *smallCluster) Cores() int { return len(c.helpers) }

func (c *smallCluster) Run(ctx context.Context, orders []string) (replies []string, err error) {
	for _, order := range orders {
		c.dealt++
		reply, err := c.helpers[c.dealt%len(c.helpers)].Do(ctx, c, order)
		if err != nil {
			return nil, err
		}
		replies = append(replies, reply)
	}
	return replies, nil
}

// checkOnCluster sends every phase to a helper. The first legs have one round each, and one of them is
// done a second time after the next, as by a machine that was given up for dead.
func checkOnCluster(ctx context.Context, analysis *eval.Analysis, options search.Options) (search.Outcome, error) {
	const shortLegs = 3
	options.Disk = search.Disk{Shares: *diskSetting().shares}
	c := &smallCluster{helpers: []*search.Helper{search.NewHelper(analysis, options), search.NewHelper(analysis, options)}}
	checkpoints := []string{""}
	for leg := 0; ; leg++ {
		if leg == shortLegs {
			if _, _, err := search.Lead(ctx, analysis, options, c, checkpoints[leg-2]); err != nil {
				return search.Outcome{}, err
			}
			options.Disk.Every = time.Hour
		}
		next, outcome, err := search.Lead(ctx, analysis, options, c, checkpoints[leg])
		if next == "" {
			return outcome, err
		}
		checkpoints = append(checkpoints, next)
	}
}

// differenceOnCluster says what a search on a cluster found that one in memory did not, or returns "".
func differenceOnCluster(ctx context.Context, program *ir.Program, deadlock bool) string {
	analysis := eval.Analyse(program, diskSetting().tuning)
	options := search.Options{
		Settings: eval.Settings{Deadlock: deadlock}, Thresholds: search.DefaultThresholds(), Workers: 1, MaxMemory: memoryLimit,
	}
	got, err := checkOnCluster(ctx, analysis, options)
	if err != nil {
		return "on a cluster: " + err.Error()
	}
	if isRefusedOnDisk(got) {
		return ""
	}
	want := search.BreadthFirst(ctx, analysis, options)
	plan, err := eval.NewRun(analysis, flat.NewBudget(memoryLimit), options.Settings).NewEvaluator(false).Plan(nil)
	if err == nil && plan.Init != nil && len(plan.Liveness) > 0 {
		if got.Verdict == search.OK {
			return "a cluster passed a liveness property"
		}
		if want.Verdict != search.OK {
			return ""
		}
		want.Verdict, want.Err, want.Notes = search.Incomplete, got.Err, got.Notes
	}
	if difference := differenceOnDisk(got, want); difference != "" {
		return "on a cluster, " + difference
	}
	return ""
}

func loadRoot(body, config string) *ir.Program {
	files := fstest.MapFS{"Root.tla": {Data: []byte("---- MODULE Root ----\nEXTENDS Naturals, Sequences, TLC, TLCExt\n" + body + "\n====")}}
	return must(resolve.Load(resolve.Input{FS: files, Spec: "Root.tla", ConfigText: config, IsNative: eval.IsNative}))
}

func TestSkippedLivenessChangesNothingElse(t *testing.T) {
	const spec = `CONSTANT Ids
VARIABLE done
Next == \E id \in Ids : done' = done \cup {id}
Spec == done = {} /\ [][Next]_done /\ WF_done(Next)
Ends == <>(done = Ids)
Alike == Permutations(Ids)
Listed == TLCGet("spec").impliedtemporals # {}
ASSUME Ids # {}`
	for _, config := range []string{"SPECIFICATION Spec SYMMETRY Alike", "SPECIFICATION Spec INVARIANT Listed", ""} {
		program := loadRoot(spec, config+" CONSTANT Ids = {a, b, c} PROPERTY Ends")
		if difference := differenceOnCluster(t.Context(), program, true); difference != "" {
			t.Errorf("%s: %s", config, difference)
		}
	}
}

const longLog = `VARIABLES n, log
Init == n = 0 /\ log = [i \in 1..2000 |-> [at |-> i]]
Next == n' = n + 1 /\ log' \in {Append(log, [at |-> n]), [log EXCEPT ![7] = [at |-> n]]}
Whole == log[1000].at = 1000 /\ n < 6
Traced == Len(Trace) = n + 1`

// A sheet refers to those of earlier depths for the parts of a long value, and an order does not list those.
func TestHelpersReadLongValuesAndBehavioursFromEarlierDepths(t *testing.T) {
	program := loadRoot(longLog, "INIT Init NEXT Next INVARIANTS Traced Whole")
	if difference := differenceOnCluster(t.Context(), program, true); difference != "" {
		t.Fatal(difference)
	}
}

// The next attempt at a leg cuts the same states into other sheets, so helpers must forget where long values were.
func TestHelpersOutliveALostLegWithLongValues(t *testing.T) {
	analysis := eval.Analyse(loadRoot(longLog, "INIT Init NEXT Next INVARIANT Whole"), eval.DefaultTuning())
	options := search.Options{Thresholds: search.DefaultThresholds(), Workers: 1, MaxMemory: memoryLimit}
	want := search.BreadthFirst(t.Context(), analysis, options)
	options.Disk.Shares = *diskSetting().shares
	c := &smallCluster{helpers: []*search.Helper{search.NewHelper(analysis, options), search.NewHelper(analysis, options)}}
	checkpoint, _, err := search.Lead(t.Context(), analysis, options, c, "")
	if err != nil {
		t.Fatal(err)
	}
	options.Disk.Every = time.Hour
	for _, options.Disk.TaskStates = range []int{9, 1, 4} {
		_, got, err := search.Lead(t.Context(), analysis, options, c, checkpoint)
		if difference := differenceOnDisk(got, want); err != nil || difference != "" {
			t.Fatalf("in batches of %d: %v, %.500s", options.Disk.TaskStates, err, difference)
		}
	}
}

// A scheduler remembers all orders of a leg, so one must end long before a checkpoint is due.
func TestALegSendsOnlySoManyOrders(t *testing.T) {
	program := loadRoot("VARIABLE n\nInit == n = 0\nNext == n' = n + 1", "INIT Init NEXT Next")
	analysis := eval.Analyse(program, eval.DefaultTuning())
	options := search.Options{Thresholds: search.DefaultThresholds(), MaxMemory: memoryLimit}
	options.Disk = search.Disk{Every: time.Hour, Shares: *diskSetting().shares}
	c := &smallCluster{helpers: []*search.Helper{search.NewHelper(analysis, options)}}
	if next, _, err := search.Lead(t.Context(), analysis, options, c, ""); next == "" || c.dealt > 250 {
		t.Errorf("after %d orders, got the checkpoint %q: %v", c.dealt, next, err)
	}
}
