package consulview

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/consul/memconsul"
)

// hurt injects a fault of the real servers. Those that restore a snapshot do so as they heal.
func (e *election) hurt(op operation) error {
	e.hurting.Lock()
	defer e.hurting.Unlock()
	heal, err := e.env.Inject(op.Server)
	if err != nil {
		return err
	}
	time.Sleep(op.For)
	switch op.Server {
	case faultRestore:
		return e.upset(heal)
	case faultRebuild:
		return e.rewind(heal)
	}
	return heal()
}

// meddle plays an operator, whose calls may fail while the server is hurt.
func (e *election) meddle(op operation, c *candidate) error {
	e.meddled.Store(true)
	ctx, cancel := context.WithTimeout(e.env.Context, op.For+serverTimeout)
	defer cancel()
	write := new(api.WriteOptions).WithContext(ctx)
	switch op.Do {
	case doInvalidate:
		if session := c.view.Session(); session != "" {
			_, _ = e.operator.Session().Destroy(session, write)
		}
	case doChurn:
		_ = e.record.during(func() error { return e.churn(write) }, &e.record.Overwrites)
	case doDelete:
		_ = e.upset(func() error {
			_, err := e.operator.KV().Delete(e.key, write)
			return err
		})
	case doRestore, doRebuild:
		// Even a saved plan must not rewind a real server, which may be the user's.
		if consul, simulated := e.consul.(*memconsul.Server); simulated {
			return e.restore(consul, op)
		}
	default:
		return verdict.InputErrorf("the plan has the unknown operation %q", op.Do)
	}
	return nil
}

func (e *election) churn(write *api.WriteOptions) error {
	for flags := range uint64(12) {
		if _, err := e.operator.KV().Put(&api.KVPair{Key: e.key, Value: []byte("overwritten"), Flags: flags}, write); err != nil {
			return err
		}
		time.Sleep(e.record.Timing.MinBackoff / 8)
	}
	return nil
}

func (e *election) restore(consul *memconsul.Server, op operation) error {
	stream, _, err := e.operator.Snapshot().Save(nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	snapshot, err := io.ReadAll(stream)
	if err != nil {
		return err
	}
	if err := advanceIndex(e.env.Context, e.operator, e.key+" other"); err != nil {
		return err
	}
	time.Sleep(op.For)
	if op.Do == doRebuild {
		return e.rewind(func() error { return consul.Rebuild(snapshot) })
	}
	return e.upset(func() error { return e.operator.Snapshot().Restore(nil, bytes.NewReader(snapshot)) })
}

// advanceIndex writes to a key as a busy cluster's other users would, so that a restore goes far back.
func advanceIndex(ctx context.Context, client *api.Client, key string) error {
	for flags := range uint64(60) {
		if _, err := client.KV().Put(&api.KVPair{Key: key, Flags: flags}, new(api.WriteOptions).WithContext(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (e *election) upset(act func() error) error {
	e.meddled.Store(true)
	return e.record.during(act, &e.record.Upsets)
}

func (e *election) rewind(act func() error) error {
	e.meddled.Store(true)
	return e.record.during(act, &e.record.Upsets, &e.record.Rewinds)
}
