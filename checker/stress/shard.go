package stress

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Shard is part Index of Count, from 1. The parts of one seed's campaign share no
// run, and together make the whole. The zero Shard is the whole. It is a flag's value.
type Shard struct{ Index, Count int }

// index returns the number, in the whole campaign, of the shard's nth run.
func (s *Shard) index(n int) int { return n*max(s.Count, 1) + max(s.Index, 1) - 1 }

func (s *Shard) String() string { return fmt.Sprintf("%d/%d", max(s.Index, 1), max(s.Count, 1)) }

// Type names the flag's value.
func (s *Shard) Type() string { return "I/N" }

// Set reads "I/N".
func (s *Shard) Set(text string) error {
	first, second, _ := strings.Cut(text, "/")
	index, indexErr := strconv.ParseUint(first, 10, 20)
	count, countErr := strconv.ParseUint(second, 10, 20)
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return errors.New("a shard is I/N, with I from 1 to N, such as 2/4")
	}
	*s = Shard{int(index), int(count)}
	return nil
}
