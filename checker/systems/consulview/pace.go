package consulview

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/consul/wire"
)

// rounding allows for pauses that are worked out in floating point.
const rounding = time.Microsecond

// checkPace judges when the threads of one Start make their calls. It needs fake time.
func (c conduct) checkPace(start *lifecycleCall) error {
	if start.Run == 0 || start.Failed {
		return nil
	}
	watch := slices.DeleteFunc(c.thread(start.Run, wire.Read, wire.Acquire, wire.Raise, wire.Destroy), c.parting)
	return cmp.Or(
		c.checkRenewals(c.thread(start.Run, wire.Create, wire.Renew)),
		c.checkRetries(watch),
		c.checkBlocking(watch),
		c.checkRate(c.thread(start.Run, wire.Read)),
	)
}

func checkPause(last, next *exchange, least, most time.Duration) error {
	if pause := next.From.At - last.To.At; pause < least-rounding || pause > most+rounding {
		return next.fault("came %v after its %s call ended, not %v to %v", pause, last.Kind, least, most)
	}
	return nil
}

// backoff bounds the pause after so many failures in a row: it doubles, with jitter, up to the cap.
func (c conduct) backoff(failures int) (least, most time.Duration) {
	doubled := c.MinBackoff << min(failures-1, 20)
	return min(doubled, c.MaxBackoff/2), min(2*doubled, c.MaxBackoff)
}

func (c conduct) checkRenewals(calls []*exchange) error {
	failures := 0
	for i := 1; i < len(calls); i++ {
		last, next := calls[i-1], calls[i]
		least, most := c.RenewInterval, c.RenewInterval+c.CallTimeout // the first follows Start's acquire
		switch {
		case last.Reply.Session == "":
			failures++
			least, most = c.backoff(failures)
			if !last.Reply.OK {
				least, most = min(least, c.RenewInterval), min(most, c.RenewInterval)
			}
		case i > 1:
			failures = 0
			least = max(0, last.From.At+c.RenewInterval-last.To.At)
			most = least
		}
		if err := checkPause(last, next, least, most); err != nil {
			return err
		}
	}
	return nil
}

// checkRetries judges the pauses of the watch. Its first call is Start's.
func (c conduct) checkRetries(calls []*exchange) error {
	failures, counted := 0, true // counted says that no pause can have gone unseen
	var capped []time.Duration
	for i := 2; i < len(calls); i++ {
		last, next := calls[i-1], calls[i]
		if last.Index > 0 {
			failures, counted = 0, true
		}
		least, most := time.Duration(0), c.MaxBackoff+c.MinBackoff
		switch {
		case next.Kind != wire.Read:
			most = 0
		case !last.Reply.OK || last.Kind == wire.Raise || last.Kind == wire.Destroy || last.Kind == wire.Acquire && last.Reply.Index == 0:
			failures++
			least, most = c.backoff(failures)
			if !counted {
				most = c.MaxBackoff
			}
			if least == c.MaxBackoff/2 {
				capped = append(capped, next.From.At-last.To.At)
			}
		case last.Kind == wire.Acquire && c.led(last.To.At, last.To.At):
			most, counted = c.MinBackoff, false
		default:
			failures, counted = 0, false
		}
		if err := checkPause(last, next, least, most); err != nil {
			return err
		}
		if latest := capped[max(0, len(capped)-4):]; len(latest) == 4 && slices.Min(latest) == slices.Max(latest) {
			return next.fault("is one of several retries after the same pause of %v, without jitter", latest[0])
		}
	}
	return nil
}

// led reports whether one term lasted from one time until after another.
func (c conduct) led(from, to time.Duration) bool {
	return slices.ContainsFunc(c.Terms, func(term *termRecord) bool { return term.From.At <= from && to < term.To.At })
}

// checkBlocking asks that a read waits on the last index exactly when somebody leads.
func (c conduct) checkBlocking(calls []*exchange) error {
	for i := 1; i < len(calls); i++ {
		last, next := calls[i-1], calls[i]
		held := last.Kind == wire.Read && last.Reply.Session != "" && last.Reply.Index >= last.Index
		byRival := !slices.ContainsFunc(c.Calls, func(e *exchange) bool { return e.Kind == wire.Create && e.Reply.Session == last.Reply.Session })
		switch {
		case next.Index > 0 && (!held || next.Index != last.Reply.Index):
			return next.fault("waits on the index %d after the reply %+v", next.Index, last.Reply)
		case held && next.Kind == wire.Read && next.Index == 0 && (byRival || c.led(last.To.At, next.From.At)):
			return next.fault("does not wait for a change, though the key has a leader")
		case next.Index > 0 && next.From.At-last.To.At > c.MinBackoff+rounding:
			return next.fault("left the key unwatched for %v", next.From.At-last.To.At)
		}
	}
	return nil
}

// checkRate asks for a burst of up to four reads without delay, and then one for each MinBackoff.
func (c conduct) checkRate(reads []*exchange) error {
	const burst = 4
	for i, read := range reads {
		for j := max(0, i-3*burst); j+burst <= i; j++ {
			if took := read.From.At - reads[j].From.At; took+rounding < time.Duration(i-j+1-burst)*c.MinBackoff {
				return read.fault("makes %d reads in %v", i-j+1, took)
			}
		}
		if read.Index == 0 || i == 0 {
			continue
		}
		if answered := reads[i-1].To.At; i < burst || answered-reads[i-burst].From.At > burst*c.MinBackoff {
			if err := checkPause(reads[i-1], read, 0, 0); err != nil {
				return err
			}
		}
	}
	return nil
}
