package consulview

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

const (
	// watchBurst is how many queries may follow each other at once, which lets a handover
	// through undelayed. Beyond that there is one for each MinBackoff.
	watchBurst = 4
	// maxStranded is how many rounds may fail before a view gives up its session.
	maxStranded = 8
)

// A stance is what a view makes of an answer about the key.
type stance struct {
	running bool
	settled bool   // somebody leads, so there is nothing to do until the key changes
	term    *Term  // the view's own, if it leads
	session string // to try the lock with; empty without a session or a lease
}

func newReadLimiter(config Config) *rate.Limiter {
	return rate.NewLimiter(rate.Every(config.MinBackoff), watchBurst)
}

// A watcher follows the key for one run.
type watcher struct {
	*View
	run      run
	stranded int // rounds that failed with a lease but no term, since the last that did not fail
}

// watch follows the key, and takes it when it can, until the run ends.
func (v *View) watch(r run) {
	w := &watcher{View: v, run: r}
	limiter, retry := newReadLimiter(v.config), newBackoff(v.config)
	var index uint64 // zero asks for an answer at once
	var s stance
	for {
		peak := v.consul.memory.peak() // which a consistent answer is below only if the key went back
		found, err := v.query(w.run.ctx, limiter, index, s.term)
		interrupted := s.term != nil && s.term.ctx.Err() != nil
		s = v.onAnswer(&w.run, found, err)
		won := false
		switch {
		case !s.running:
			return
		case err != nil && interrupted:
		case err != nil:
			w.endRound("could not read the key", err)
		case s.settled && found.token() < peak.leastFor(found.session):
			w.endRound("could not share the floor", v.consul.shareFloor(w.run.ctx, found.keyState))
		case s.term != nil && found.holder().ID != v.config.ID:
			w.endRound("could not write the ID back", v.consul.restoreID(w.run.ctx, found.keyState))
		case s.settled:
			w.endRound("", nil)
			index = nextIndex(index, found.latest)
			retry.reset()
			continue
		case s.session != "":
			won, err = v.campaign(w.run.ctx, w.run, s.session)
			w.endRound("could not try the lock", err)
		}
		if session := w.overdue(); session != "" && w.run.ctx.Err() == nil {
			w.giveUp(session)
		}
		index = 0
		s.term = nil // it may have ended since, and must not cut short a read that does not wait
		// The end of a lock-delay wakes no watch, so a refusal is retried on a timer too.
		if !won {
			sleep(w.run.ctx, retry.next())
		}
	}
}

// query reads the key. A leader's query ends with its term: a lapsed lease changes
// nothing in Consul, and the view must not wait for a change before it tries again.
func (v *View) query(ctx context.Context, limiter *rate.Limiter, index uint64, term *Term) (answer, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if term != nil {
		defer context.AfterFunc(term.ctx, cancel)()
	}
	sleep(ctx, limiter.Reserve().Delay())
	if err := ctx.Err(); err != nil {
		return answer{}, err
	}
	return v.consul.read(ctx, index)
}

func (v *View) onAnswer(r *run, found answer, err error) stance {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.current(r) {
		return stance{}
	}
	if err != nil {
		return stance{running: true}
	}
	v.stats.Leader, v.stats.Polling = found.holder(), found.polled
	free, ours := found.session == "", found.session == v.session
	if free || !ours {
		v.endTerm(ErrKeyLost)
	}
	// A resource that has seen the floor would refuse this term's writes.
	if v.term != nil && v.term.token < found.floor {
		v.endTerm(ErrFloorRaised)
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

// endRound notes how a round went. If calls about the key keep failing while renewals
// succeed, as when the ACL token has lost the key, the session may hold the key with nobody
// leading. Destroying it needs no right to the key, and the renewer then makes another.
func (w *watcher) endRound(failure string, err error) {
	if w.run.ctx.Err() != nil {
		return
	}
	if err != nil {
		w.warn(failure, err)
	}
	session := w.noteRound(err)
	if w.stranded == maxStranded {
		w.stranded = 0
		w.giveUp(session)
	}
}

func (w *watcher) noteRound(err error) (session string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.run.ctx.Err() != nil {
		return ""
	}
	w.keyErr = err
	// Without a lease Consul may just be down, so such a round neither counts nor clears the count.
	switch {
	case err == nil || w.liveTerm() != nil:
		w.stranded = 0
	case w.leased():
		w.stranded++
	}
	return w.session
}

// overdue returns the session if it has gone without a lease for longer than Consul keeps one that is
// not renewed. Renewals can reach Consul and be answered too late to count, and then it never expires.
func (w *watcher) overdue() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.leaseEnd) < 2*w.config.SessionTTL {
		return ""
	}
	return w.session
}

func (w *watcher) giveUp(session string) {
	err := w.consul.destroy(w.run.ctx, session)
	switch {
	case w.run.ctx.Err() != nil:
	case err != nil:
		w.warn("could not give up the session", err)
	default:
		w.log.Warn("gave up the session, which may have held the key", "session", session)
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
