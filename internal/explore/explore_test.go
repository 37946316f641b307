package explore

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
)

// explored runs some packages of testdata/explore.
func explored(t *testing.T, change func(*Options), packages ...string) *Report {
	t.Helper()
	t.Chdir("../../testdata/explore")
	options := Options{
		Packages: packages, Runs: 100, Workers: 2, Seed: 1, MaxSteps: 20_000, Timeout: 5 * time.Minute, Out: t.TempDir(),
		Repeat:   func(_, _, file string) string { return file },
		Finished: func(Test) {},
	}
	change(&options)
	report, err := Explore(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Tests) == 0 {
		t.Fatal(report.Cause)
	}
	return report
}

// expect compares each test with the comment above it that starts with these words. A test with no such comment must pass.
func expect(t *testing.T, report *Report, words string) {
	t.Helper()
	for _, test := range report.Tests {
		folder := filepath.Base(test.Package)
		source, err := os.ReadFile(filepath.Join(folder, folder+"_test.go"))
		if err != nil {
			t.Fatal(err)
		}
		result, cause := "pass", ""
		comment := regexp.MustCompile(`// ` + words + ` (\w+):? ?(.*)\n(?://.*\n)*func ` + test.Name + `\(`)
		if wanted := comment.FindStringSubmatch(string(source)); wanted != nil {
			result, cause = wanted[1], wanted[2]
		}
		if string(test.Result) != result || !regexp.MustCompile("(?s)"+cause).MatchString(test.Cause) {
			t.Errorf("%s: want %s: %s\ngot %s: %s", test.Name, result, cause, test.Result, test.Cause)
		}
	}
}

func TestInstrumentedCodeMeansTheSame(t *testing.T) {
	expect(t, explored(t, func(o *Options) { o.Runs = 20 }, "./language"), "want")
	if output, err := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "./language").CombinedOutput(); err != nil {
		t.Errorf("the cases are not true of Go itself: %v\n%s", err, output)
	}
}

func TestFaultsAreFound(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes thousands of runs")
	}
	report := explored(t, func(*Options) {}, "./faults", "./background")
	expect(t, report, "want")
	if report.Result != verdict.Fail {
		t.Errorf("the result is %s", report.Result)
	}
}

func TestFaultsOutsidePackageSync(t *testing.T) {
	expect(t, explored(t, func(o *Options) { o.Runs = 50 }, "./sharing"), "want")
}

func TestVerdictsAreReadRightly(t *testing.T) {
	shared := filepath.Join(t.TempDir(), "shared")
	t.Setenv("SHARED_FILE", shared)
	if err := os.WriteFile(shared, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	report := explored(t, func(o *Options) { o.Runs = 2 }, "./absent", "./verdicts")
	expect(t, report, "want")
	if len(report.Tests) != 9 {
		t.Errorf("%d tests were explored", len(report.Tests))
	}
}

func TestCodeThatIsNotFormatted(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a_test.go")
	source := `package a;import "testing";func f(c chan int)int{return<-c};func TestF(*testing.T){c:=make(chan int);close(c);f(c)}`
	if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	if report := explored(t, func(o *Options) { o.Runs = 1 }, file); report.Result != verdict.Pass {
		t.Error(report.Cause)
	}
}

func TestAnyNumberOfRuns(t *testing.T) {
	if report := explored(t, func(o *Options) { o.Runs = math.MaxInt }, "./absent"); report.Runs != 1 {
		t.Errorf("%d runs were made", report.Runs)
	}
}

func TestAScheduleIsNotIgnored(t *testing.T) {
	t.Chdir("../../testdata/explore")
	renamed := &Saved{Package: "example.com/explored/absent", Test: "TestGone"}
	if _, err := Explore(t.Context(), Options{Packages: []string{"./absent"}, First: renamed}); !verdict.IsInputError(err) {
		t.Errorf("got %v", err)
	}
}

func TestWhatASeedFixes(t *testing.T) {
	expect(t, explored(t, func(o *Options) { o.Run, o.Runs = "ASeed|CheckThenAct", 30 }, "./faults"), "want")
}

func TestStalls(t *testing.T) {
	expect(t, explored(t, func(o *Options) { o.Run, o.Stalls = "ShortTimeout|NobodyWaits|Lease|Polling", true }, "./faults", "./sharing"), "with stalls, want")
}

func TestRacesAreNeitherHiddenNorInvented(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the standard library again")
	}
	expect(t, explored(t, func(o *Options) { o.Race, o.Runs = true, 10 }, "./language", "./races"), "want")
}

func TestASavedScheduleFailsAtOnce(t *testing.T) {
	var found Test
	out := t.TempDir()
	t.Run("finding it", func(t *testing.T) {
		found = explored(t, func(o *Options) { o.Run, o.Out = "LockOrder", out }, "./faults").Tests[0]
	})
	saved, err := ReadSaved(found.Repeat)
	if err != nil {
		t.Fatal(err)
	}
	again := explored(t, func(o *Options) { o.Run, o.Seed, o.First = "LockOrder", 2, saved }, "./faults").Tests[0]
	if again.Runs != 1 || again.Cause != found.Cause {
		t.Errorf("run %d gave\n%s\nin place of\n%s", again.Runs, again.Cause, found.Cause)
	}
}

func TestTheBusyGoroutineIsNamed(t *testing.T) {
	dump := "SIGQUIT: quit\n\ngoroutine 1 [semacquire]:\nf()\n\t/a/a_test.go:3\n\ngoroutine 7 [running]:\ng()\n\t/a/a_test.go:9 +0x1\n"
	if got := busyAt(dump); !strings.HasSuffix(got, "/a/a_test.go:9") {
		t.Errorf("got %q", got)
	}
}

func TestSelection(t *testing.T) {
	s, err := newSelection(`A/x|[B/|]`, `AB$|A/y`)
	if err != nil {
		t.Fatal(err)
	}
	selected := slices.DeleteFunc([]string{"TestA", "TestAB", "TestB", "TestC"}, func(name string) bool { return !s.has(name) })
	if !slices.Equal(selected, []string{"TestA", "TestB"}) || s.run.Within("TestA") != "^TestA$/x" {
		t.Errorf("selected %v, and %q within TestA", selected, s.run.Within("TestA"))
	}
	if _, err := newSelection("A/(", ""); !verdict.IsInputError(err) {
		t.Errorf("a malformed pattern gave %v", err)
	}
}
