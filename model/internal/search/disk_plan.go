package search

import (
	"math"
	"time"
)

// learnFrom sizes the next batches by a round that went well.
func (c *coordinator) learnFrom(r *round) {
	const patience = 8
	c.calmRounds++
	if c.calmRounds%patience == 0 {
		c.batchStates = min(2*c.batchStates, c.options.Disk.TaskStates)
	}
	c.pace.learn(r.end()-r.expansions[0].From, time.Since(r.started))
	if r.Depth > 0 {
		workers := min(c.pool.workers(), len(r.expansions))
		spent := time.Duration(workers)*time.Since(r.started) + 1
		c.briskStates = int(time.Duration(r.end()-r.expansions[0].From) * time.Second / spent)
	}
}

// planRound cuts what is left of the depth into batches, as far as it is likely to get in some time.
func (c *coordinator) planRound(allowed time.Duration) *round {
	const (
		fewestShared = 128 // states that are worth a task of their own
		runnerShare  = 4   // of whose memory a batch's successors take one part, at most
	)
	f := format{variables: len(c.analysis.Program().Variables), linked: isLinked(c.plan)}
	branching := c.Stats.Generated/(c.Stats.Distinct-c.Stats.Queued+1) + 1
	if c.Stats.Diameter == 0 {
		branching = 1
	}
	fitting := c.pool.runnerBytes() / runnerShare / f.candidateBytes() / branching
	end := min(c.End, c.Next+max(c.pace.statesIn(allowed), fewestShared*c.pool.workers()))
	mostTasks := c.options.Disk.RoundTasks
	r := &round{stage: stage{Search: c.ID, Round: c.Round + 1, Depth: c.Stats.Diameter, States: c.States}, started: time.Now()}
	r.quota = c.pool.quota(allowed)
	end = min(end, c.Next+max(r.quota.likelyCandidates(c.partitions)/branching, fewestShared))
	switch {
	case c.suspects == nil:
	case c.Next < c.suspects.from:
		end = min(end, c.suspects.from)
	default:
		r.isStride = true
		r.quota = noQuota()
		end, mostTasks = c.strideEnd(), math.MaxInt
	}
	shared := (end-c.Next)/(2*c.pool.workers()) + 1
	size := max(min(shared, c.briskStates), fewestShared)
	size = max(min(size, fitting, c.batchStates), 1)
	size = evenSize(end-c.Next, size, c.pool.workers())
	for from := c.Next; from < end && len(r.expansions) < mostTasks; from += size {
		r.expansions = append(r.expansions, &expandTask{
			stage: &r.stage, Index: len(r.expansions), From: from, To: min(from+size, end), Initial: c.Initial,
		})
	}
	r.plannedEnd = r.end()
	return r
}

// evenSize lowers the size of the batches of some states, until each worker has as many as the next.
func evenSize(states, size, workers int) int {
	if states <= size*workers {
		return size
	}
	turns := (states-1)/(size*workers) + 1
	return (states-1)/(turns*workers) + 1
}
