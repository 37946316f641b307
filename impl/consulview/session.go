package consulview

import "time"

// keepSession renews the session, and replaces it when Consul has dropped it, until the run ends.
func (v *View) keepSession(r run) {
	retry := newBackoff(v.config)
	for pause := v.config.RenewInterval; ; {
		sleep(r.ctx, pause)
		session, running := v.sessionOf(&r)
		if !running {
			return
		}
		granted, err := v.refresh(r, session)
		switch running := v.onGrant(&r, granted, err); {
		case !running:
			return
		case err != nil:
			v.warn("could not keep a session", err)
			pause = min(retry.next(), v.config.RenewInterval)
		case granted.session == "":
			v.noteLoss(session)
			pause = retry.next()
		default:
			retry.reset()
			pause = v.config.RenewInterval - time.Since(granted.sent)
		}
	}
}

func (v *View) noteLoss(session string) {
	v.log.Warn("Consul invalidated the session", "session", session)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.stats.SessionsLost++
}

func (v *View) sessionOf(r *run) (session string, running bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.session, v.current(r)
}

func (v *View) refresh(r run, session string) (grant, error) {
	if session == "" {
		return v.consul.create(r.ctx)
	}
	return v.consul.renew(r.ctx, session, v.IsLeader)
}

func (v *View) onGrant(r *run, granted grant, err error) (running bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case !v.current(r):
		return false
	case err != nil: // the lease decides how long to bear with errors
	case granted.session == "":
		v.endTerm(ErrSessionLost)
		v.session, v.leaseEnd = "", time.Time{}
	default:
		v.adopt(granted)
	}
	return true
}
