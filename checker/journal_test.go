package checker_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/checker"
)

func TestJournalDatesBreaches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var journal checker.Journal
		if first := journal.Now(); first != (checker.Moment{Order: 1}) {
			t.Errorf("the first moment is %v", first)
		}
		journal.Expect(false, "%d lead", 2)
		time.Sleep(time.Second)
		journal.Expect(true, "kept")
		journal.Expect(false, "none leads")
		if err := journal.Err(); err == nil || err.Error() != "at 0s: 2 lead\nat 1s: none leads" {
			t.Errorf("got %v", err)
		}
	})
}
