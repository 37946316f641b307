package consulview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/hashicorp/consul/api"
)

// ErrMembersHidden says that the ACL token may not read some sessions, so a list of members may lack some.
var ErrMembersHidden = errors.New("the ACL token may not read every session")

// Member is a candidate as Consul knows it.
type Member struct {
	ID      string // its Config.ID
	Session string // its Consul session
}

// Leader asks Consul who holds the key, and reports false if nobody does. The holder
// may have ceased to lead without being able to say so. The view need not be started.
func (v *View) Leader(ctx context.Context) (Member, bool, error) {
	found, err := v.consul.read(ctx, 0)
	if err != nil {
		return Member{}, false, v.readError(err)
	}
	return found.holder(), found.session != "", nil
}

func (v *View) readError(err error) error {
	return fmt.Errorf("consulview: read %q: %w", v.config.Key, err)
}

// Leaders yields who holds the key, at once and then at each change, until ctx ends. The
// zero Member means that nobody does. A slow caller skips to the latest. The view need not
// be started.
//
// When Consul stops answering, Leaders yields the error once and keeps trying. It yields
// the holder again when it is back.
func (v *View) Leaders(ctx context.Context) iter.Seq2[Member, error] {
	return func(yield func(Member, error) bool) {
		limiter, retry := newReadLimiter(v.config), newBackoff(v.config)
		var index uint64
		var told *Member // nil before the first answer, and after an error
		failing := false
		for {
			found, err := v.query(ctx, limiter, index, nil)
			if ctx.Err() != nil {
				return
			}
			if err != nil {
				if !failing && !yield(Member{}, v.readError(err)) {
					return
				}
				index, told = 0, nil
				failing = true
				sleep(ctx, retry.next())
				continue
			}
			holder := found.holder()
			if told != nil && holder == (Member{Session: told.Session}) {
				holder = *told // an operator's write emptied the ID, which the leader will write back
			}
			if (told == nil || *told != holder) && !yield(holder, nil) {
				return
			}
			index, told = nextIndex(index, found.latest), &holder
			failing = false
			retry.reset()
		}
	}
}

// Members asks Consul for the election's sessions, sorted by ID. A candidate that could
// not say goodbye is listed until its session expires. The view need not be started.
//
// If Consul has hidden sessions, it returns the members that it can see, and ErrMembersHidden.
func (v *View) Members(ctx context.Context) ([]Member, error) {
	sessions, err := v.consul.sessions(ctx)
	var members []Member
	prefix := v.consul.sessionPrefix()
	for _, session := range sessions {
		if id, ours := strings.CutPrefix(session.Name, prefix); ours {
			members = append(members, Member{ID: id, Session: session.ID})
		}
	}
	slices.SortFunc(members, func(a, b Member) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Session, b.Session))
	})
	if err != nil {
		return members, fmt.Errorf("consulview: list sessions: %w", err)
	}
	return members, nil
}

// sessions lists those of every election. Older servers hide some without saying so, which
// shows if the list lacks a session that held the key both before and after it was made.
func (e *election) sessions(ctx context.Context) ([]*api.SessionEntry, error) {
	before, err := e.read(ctx, 0)
	if err != nil {
		return nil, err
	}
	sessions, err := e.listSessions(ctx)
	listed := slices.ContainsFunc(sessions, func(session *api.SessionEntry) bool { return session.ID == before.session })
	if err != nil || listed || before.session == "" {
		return sessions, err
	}
	after, err := e.read(ctx, 0)
	if err == nil && after.session == before.session {
		err = ErrMembersHidden
	}
	return sessions, err
}

func (e *election) listSessions(ctx context.Context) ([]*api.SessionEntry, error) {
	ctx, cancel := e.call(ctx)
	defer cancel()
	sessions, meta, err := e.client.Session().List(consistent(ctx))
	if err == nil && meta.ResultsFilteredByACLs {
		err = ErrMembersHidden
	}
	return sessions, err
}
