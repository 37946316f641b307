package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/history"
)

// A Record is what one run's clients saw.
type Record struct {
	History   history.History // writes and read-through gets
	Versions  []Version
	Sightings []Sighting
}

// A Version is a change that reached the database. An empty Value is a delete.
type Version struct {
	Key       string `json:"key"`
	Value     string `json:"value"`
	Revision  int64  `json:"revision"`
	Uncertain bool   `json:"uncertain,omitempty"` // the server failed, so it has no known revision
}

func (v Version) String() string { return fmt.Sprintf("%q@%d", v.Value, v.Revision) }

// A Sighting is a cached read, an event, or a write that has returned.
type Sighting struct {
	View    string `json:"view"`
	Key     string `json:"key"`
	Value   string `json:"value"`
	AtLeast int64  `json:"at_least,omitempty"` // the revision that the map claimed
	Wrote   bool   `json:"wrote,omitempty"`
}

// WriteJSON writes a history that `lockstep linearize --model kv` reads. The
// versions and sightings follow as a nemesis entry, which it ignores.
func (r Record) WriteJSON(w io.Writer) error {
	if err := r.History.WriteJSON(w); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(struct {
		Process   string     `json:"process"`
		Type      string     `json:"type"`
		F         string     `json:"f"`
		Versions  []Version  `json:"versions"`
		Sightings []Sighting `json:"sightings"`
	}{"nemesis", "info", "cached-reads", r.Versions, r.Sightings})
}

var kvSpec = sync.OnceValues(func() (*history.Spec, error) { return history.Builtin("kv") })

func judge(env *checker.Env, record Record) error {
	if err := judgeSightings(record.Versions, record.Sightings); err != nil {
		return err
	}
	return judgeLinearizable(env, record)
}

func judgeLinearizable(env *checker.Env, record Record) error {
	spec, err := kvSpec()
	if err != nil {
		return checker.Incomplete(err)
	}
	return checker.Linearizable(env, spec, record.History)
}

// judgeSightings checks cached reads against revisions. For each map and key,
// they must show committed values, in order, and none older than the map's own
// writes or than the revision that it claimed.
func judgeSightings(versions []Version, sightings []Sighting) error {
	past := map[string][]Version{}
	uncertain := map[[2]string]bool{}
	for _, v := range slices.SortedFunc(slices.Values(versions), func(a, b Version) int { return cmp.Compare(a.Revision, b.Revision) }) {
		if v.Uncertain {
			uncertain[[2]string{v.Key, v.Value}] = true
		} else {
			past[v.Key] = append(past[v.Key], v)
		}
	}
	floors := map[[2]string]int64{}
	for i, s := range sightings {
		place := [2]string{s.View, s.Key}
		floor := max(floors[place], s.AtLeast)
		floors[place] = floor
		if s.Wrote {
			if !slices.Contains(past[s.Key], Version{Key: s.Key, Value: s.Value, Revision: s.AtLeast}) {
				return fmt.Errorf("%s was told that it wrote %q to %s at revision %d, but the key's versions are %v", s.View, s.Value, s.Key, s.AtLeast, past[s.Key])
			}
			continue
		}
		if uncertain[[2]string{s.Key, s.Value}] {
			continue
		}
		revision, fits := earliest(past[s.Key], s.Value, floor)
		if !fits {
			return fmt.Errorf("sighting %d: %s shows %q for %s, which it has not held at or after revision %d; its versions are %v",
				i+1, s.View, s.Value, s.Key, floor, past[s.Key])
		}
		floors[place] = revision
	}
	return nil
}

// earliest returns the first revision from floor on at which a key held value.
func earliest(past []Version, value string, floor int64) (revision int64, found bool) {
	atFloor := ""
	for _, v := range past {
		if v.Revision <= floor {
			atFloor = v.Value
		} else if atFloor != value && v.Value == value {
			return v.Revision, true
		}
	}
	return floor, atFloor == value
}
