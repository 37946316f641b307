package record_test

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/checker/record"
)

func Example() {
	log := record.New(os.Stdout)
	log.Step("Send", record.Values{"n": "a"}, record.Values{"sent": 1})
	log.Step("Tick", nil, nil)
	// Output:
	// {"action":"Send","args":{"n":"a"},"state":{"sent":1}}
	// {"action":"Tick"}
}

func TestConcurrentStepsKeepTheirLines(t *testing.T) {
	var out strings.Builder
	var group sync.WaitGroup
	log := record.New(&out)
	for range 50 {
		group.Go(func() { log.Step("Tick", nil, nil) })
	}
	group.Wait()
	if out.String() != strings.Repeat("{\"action\":\"Tick\"}\n", 50) || log.Err() != nil {
		t.Error(out.String(), log.Err())
	}
}

func TestALostStepSpoilsTheLog(t *testing.T) {
	var out strings.Builder
	log := record.New(&out)
	log.Step("Send", record.Values{"n": func() {}}, nil)
	log.Step("Tick", nil, nil)
	if !strings.HasPrefix(out.String(), `{"error":`) || strings.Contains(out.String(), "Tick") || log.Err() == nil {
		t.Error(out.String(), log.Err())
	}
}
