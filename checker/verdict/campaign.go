package verdict

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// Campaign is one system's part of a stress run.
type Campaign struct {
	System  string         `json:"system"`
	Runs    int            `json:"runs"`
	Faults  map[string]int `json:"faults,omitempty"` // how often each was injected into the server
	Samples []Sample       `json:"samples"`
	Notes   []string       `json:"notes,omitempty"`
}

// Sample is the process between two rounds of a campaign, when no run is going on.
type Sample struct {
	Seconds    float64 `json:"seconds"`
	Runs       int     `json:"runs"`
	Faults     int     `json:"faults"`
	Goroutines int     `json:"goroutines"`
	Heap       int     `json:"heap"` // live bytes
}

func (s Sample) String() string {
	elapsed := time.Duration(s.Seconds * float64(time.Second)).Round(time.Second)
	return fmt.Sprintf("%7s  %9s runs  %5d faults  %4d goroutines  %8s heap",
		elapsed, humanize.Comma(int64(s.Runs)), s.Faults, s.Goroutines, humanize.IBytes(uint64(s.Heap)))
}
