package consulview

import (
	"context"

	"golang.org/x/time/rate"
)

// watchBurst is how many queries may follow each other at once, which lets a handover
// through undelayed. Beyond that there is one for each MinBackoff.
const watchBurst = 4

// A stance is what a view makes of an answer about the key.
type stance struct {
	running bool
	settled bool   // somebody leads, so there is nothing to do until the key changes
	term    *Term  // the view's own, if it leads
	session string // to try the lock with; empty without a session or a lease
}

// watch follows the key, and takes it when it can, until the run ends.
func (v *View) watch(r run) {
	limiter := rate.NewLimiter(rate.Every(v.config.MinBackoff), watchBurst)
	retry := newBackoff(v.config)
	var index uint64 // zero asks for an answer at once
	var s stance
	for {
		holder, latest, err := v.query(r.ctx, limiter, index, s.term)
		interrupted := s.term != nil && s.term.ctx.Err() != nil
		if s = v.onAnswer(&r, holder, err); !s.running {
			return
		}
		if s.settled {
			index = nextIndex(index, latest)
			retry.reset()
			v.noteRound(&r, nil)
			continue
		}
		index = 0
		if err != nil && !interrupted {
			v.warn("could not read the key", err)
			v.noteRound(&r, err)
		}
		// The end of a lock-delay wakes no watch, so a refusal is retried on a timer too.
		if s.session == "" || !v.contend(r, s.session) {
			sleep(r.ctx, retry.next())
		}
	}
}

// query reads the key. A leader's query ends with its term: a lapsed lease changes
// nothing in Consul, and the view must not wait for a change before it tries again.
func (v *View) query(ctx context.Context, limiter *rate.Limiter, index uint64, term *Term) (Member, uint64, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if term != nil {
		defer context.AfterFunc(term.ctx, cancel)()
	}
	if err := limiter.Wait(ctx); err != nil {
		return Member{}, 0, err
	}
	return v.consul.holder(ctx, index)
}

func (v *View) onAnswer(r *run, holder Member, err error) stance {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.current(r) {
		return stance{}
	}
	if err != nil {
		return stance{running: true}
	}
	v.stats.Leader = holder
	free, ours := holder.Session == "", holder.Session == v.session
	if free || !ours {
		v.endTerm(ErrKeyLost)
	}
	if term := v.liveTerm(); term != nil || !free && !ours {
		return stance{running: true, settled: true, term: term}
	}
	// The key is free, or ours without a term because a reply was lost or the lease
	// lapsed. Taking it again gives the new term a token of its own.
	if !v.leased() {
		return stance{running: true}
	}
	return stance{running: true, session: v.session}
}

func (v *View) contend(r run, session string) (won bool) {
	won, err := v.campaign(r.ctx, r, session)
	if err != nil && r.ctx.Err() == nil {
		v.warn("could not try the lock", err)
	}
	v.noteRound(&r, err)
	return won
}

func (v *View) noteRound(r *run, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.current(r) {
		v.keyErr = err
	}
}

// nextIndex starts afresh if the index fell, as after a restore from a snapshot, since
// too high an index sleeps through changes. Otherwise it is at least 1, so as to block.
func nextIndex(previous, latest uint64) uint64 {
	if latest < previous {
		return 0
	}
	return max(latest, 1)
}
