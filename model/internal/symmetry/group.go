// Package symmetry finds the one state that stands for all renamings of a state.
//
// A small group of permutations is listed, and each is tried (listed.go). A large one is large
// because it has blocks: sets of model values that it permutes in every way. Their members, the
// points, are sorted by the roles that they play in the state (summary.go), and orders are tried
// only among points that nothing tells apart (order.go). Either way, the result is a renaming of
// the state, so two states that are not renamings of each other never get the same one.
package symmetry

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/model/internal/value"
)

// MaxPoints is the most values that a group can make interchangeable. A pointSet has so many bits.
const MaxPoints = 64

const (
	maxListed = 1_000_000

	// listedUnderView is the size up to which a group is listed if there is a view, so that counts are TLC's.
	listedUnderView = 5040
)

// Options say how a group will be used.
type Options struct {
	// Listed is the number of ways to permute the blocks up to which they are listed, and not sorted.
	Listed int
	// Viewed is set if states are told apart by a view.
	Viewed bool
}

// Group is all that some permutations generate. It belongs to one store, whose workers share it.
type Group struct {
	options Options
	blocks  [][]value.ID
	// listed is a tuple. Each permutation of the group is one of these, followed by one within the blocks.
	listed value.ID
}

// IsPermutation reports whether a value is a permutation of model values.
func IsPermutation(h *value.Heap, p value.ID) bool {
	return p.IsFunction() && h.Set(h.Items(p)...) == h.Domain(p) &&
		!slices.ContainsFunc(h.Items(p), func(id value.ID) bool { return !id.IsModelValue() })
}

// NewGroup returns the group that some permutations generate. Its error says what they do that is past a limit.
func NewGroup(h *value.Heap, generators []value.ID, options Options) (*Group, error) {
	moved := h.EmptySet
	for _, p := range generators {
		moved = h.Union(moved, h.Domain(p))
	}
	blocks := findBlocks(h, generators, h.Items(moved))
	if len(slices.Concat(blocks...)) > MaxPoints {
		return nil, fmt.Errorf("makes more than %d values interchangeable", MaxPoints)
	}
	listed := generate(h, generators, moved, blocks)
	if len(listed) > maxListed {
		return nil, fmt.Errorf("generates more than %d permutations", maxListed)
	}
	if len(blocks) > 0 && options.prefersListing(blocks, len(listed)) {
		blocks = nil
		listed = generate(h, generators, moved, nil)
	}
	return &Group{options: options, blocks: blocks, listed: h.Tuple(listed...)}, nil
}

func (o Options) prefersListing(blocks [][]value.ID, others int) bool {
	withinBlocks := 1.0
	for _, block := range blocks {
		for i := range block {
			withinBlocks *= float64(i + 1)
		}
	}
	size := withinBlocks * float64(others)
	if o.Viewed {
		return size <= listedUnderView
	}
	return withinBlocks <= float64(o.Listed) && size <= maxListed
}

// findBlocks joins the values that a generator swaps, and then the images of values that are joined.
// So the group has every permutation within a block, and each of its permutations maps blocks to blocks.
func findBlocks(h *value.Heap, generators, moved []value.ID) [][]value.ID {
	leader := make(map[value.ID]value.ID, len(moved))
	for _, id := range moved {
		leader[id] = id
	}
	grown := false
	join := func(a, b value.ID) {
		kept, dropped := leader[a], leader[b]
		if kept == dropped {
			return
		}
		grown = true
		for _, id := range moved {
			if leader[id] == dropped {
				leader[id] = kept
			}
		}
	}
	for _, p := range generators {
		changed := slices.DeleteFunc(slices.Clone(h.Items(p)), func(id value.ID) bool { return h.Permute(id, p) == id })
		if len(changed) == 2 {
			join(changed[0], changed[1])
		}
	}
	for grown {
		grown = false
		for _, p := range generators {
			h.Poll()
			for _, id := range moved {
				join(h.Permute(id, p), h.Permute(leader[id], p))
			}
		}
	}
	var blocks [][]value.ID
	for _, id := range moved {
		block := slices.DeleteFunc(slices.Clone(moved), func(other value.ID) bool { return leader[other] != leader[id] })
		if len(block) > 1 && block[0] == id {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// generate lists the permutations of a group that keep each block in order. The identity comes first.
// It stops once it has too many.
func generate(h *value.Heap, generators []value.ID, moved value.ID, blocks [][]value.ID) []value.ID {
	mark := h.Mark()
	h.PushAll(h.Items(moved))
	identity := h.PopFunction(mark, moved)
	group := []value.ID{identity}
	known := map[value.ID]bool{identity: true}
	var used []value.ID
	for _, generator := range generators {
		if known[compose(h, generator, identity, blocks)] {
			continue
		}
		used = append(used, generator)
		for i := 0; i < len(group); i++ {
			for _, p := range used {
				if product := compose(h, p, group[i], blocks); !known[product] {
					known[product] = true
					group = append(group, product)
				}
			}
			if len(group) > maxListed {
				return group
			}
		}
	}
	return group
}

// compose returns outer after inner, on inner's domain, with the images of each block put in order.
func compose(h *value.Heap, outer, inner value.ID, blocks [][]value.ID) value.ID {
	var images []value.ID
	for _, image := range h.Items(inner) {
		images = append(images, h.Permute(image, outer))
	}
	for _, block := range blocks {
		var sorted []value.ID
		for _, id := range block {
			sorted = append(sorted, images[h.Locate(inner, id)])
		}
		slices.SortFunc(sorted, h.Compare)
		for i, id := range block {
			images[h.Locate(inner, id)] = sorted[i]
		}
	}
	mark := h.Mark()
	h.PushAll(images)
	return h.PopFunction(mark, h.Domain(inner))
}
