package search

import (
	"math"
	"time"
)

// fewestShared is the number of states that are worth a task of their own.
const fewestShared = 128

// planRound cuts what is left of the depth into batches, as far as it is likely to get in some time.
func (c *coordinator) planRound(allowed time.Duration) *round {
	r := &round{
		stage:   stage{Search: c.ID, Round: c.Round + 1, Depth: c.Stats.Diameter, States: c.States},
		started: time.Now(),
		quota:   c.pool.quota(allowed),
	}
	inTime := max(c.pace.statesIn(allowed), fewestShared*c.pool.workers())
	inQuota := max(r.quota.likelyCandidates(c.partitions)/c.branching(), fewestShared)
	end := min(c.End, c.Next+inTime, c.Next+inQuota)
	mostTasks := c.options.Disk.RoundTasks
	// After a failure, rounds stop short of its stride, and then take one stride each.
	switch {
	case c.suspects == nil:
	case c.Next < c.suspects.from:
		end = min(end, c.suspects.from)
	default:
		r.isStride = true
		r.quota = noQuota()
		end = c.strideEnd()
		mostTasks = math.MaxInt
	}
	size := c.batchSize(end - c.Next)
	for from := c.Next; from < end && len(r.expansions) < mostTasks; from += size {
		r.expansions = append(r.expansions, &expandTask{
			stage: &r.stage, Index: len(r.expansions), From: from, To: min(from+size, end), Initial: c.Initial,
		})
	}
	r.plannedEnd = r.end()
	return r
}

// branching is about how many candidates each state of the round will give.
func (c *coordinator) branching() int {
	if c.Stats.Diameter == 0 {
		return 1
	}
	expanded := c.Stats.Distinct - c.Stats.Queued
	return c.Stats.Generated/(expanded+1) + 1
}

// batchSize divides a round's states so that all workers are busy, and each batch takes about a second at most and fits its runner.
func (c *coordinator) batchSize(states int) int {
	const (
		batchesPerWorker = 2
		runnerShare      = 4 // of whose memory a batch's successors take one part, at most
	)
	f := format{variables: len(c.analysis.Program().Variables), linked: isLinked(c.plan)}
	fitting := c.pool.runnerBytes() / runnerShare / f.candidateBytes() / c.branching()
	shared := states/(batchesPerWorker*c.pool.workers()) + 1
	size := max(min(shared, c.statesPerSecond), fewestShared)
	size = max(min(size, fitting, c.batchStates), 1)
	return evenSize(states, size, c.pool.workers())
}

// evenSize lowers the size of the batches of some states, until each worker has as many as the next.
func evenSize(states, size, workers int) int {
	if states <= size*workers {
		return size
	}
	turns := (states-1)/(size*workers) + 1
	return (states-1)/(turns*workers) + 1
}

// learnFrom sizes the next batches by a round that went well.
func (c *coordinator) learnFrom(r *round) {
	const roundsBeforeGrowing = 8
	c.roundsThatFit++
	if c.roundsThatFit%roundsBeforeGrowing == 0 {
		c.batchStates = min(2*c.batchStates, c.options.Disk.TaskStates)
	}
	states, spent := r.end()-r.expansions[0].From, time.Since(r.started)
	c.pace.learn(states, spent)
	if r.Depth > 0 {
		workers := min(c.pool.workers(), len(r.expansions))
		workerTime := time.Duration(workers)*spent + 1
		c.statesPerSecond = int(time.Duration(states) * time.Second / workerTime)
	}
}

// askForLess follows a round that ran out of memory. It makes the batches smaller,
// or else the workers fewer, and reports whether either was still possible.
func (c *coordinator) askForLess(r *round) bool {
	const shrinking = 4
	size := r.expansions[0].To - r.expansions[0].From
	c.batchStates = max(size/shrinking, 1)
	c.roundsThatFit = 0
	return size > 1 || c.pool.narrow()
}
