package host

import (
	"cmp"
	"context"
	"encoding/json"
)

// ReadInbox returns every recipient and payment in a store. It needs no key, contacts nothing and writes
// nothing, so it may run while an inbox does. The State is InboxIncomplete if gaps are recorded, and else empty.
func (s *Scanner) ReadInbox(ctx context.Context, store Store) (*Snapshot, error) {
	if store == nil {
		return nil, errNoStore()
	}
	t, err := s.newTask(ctx)
	if err != nil {
		return nil, err
	}
	defer t.end()
	all, err := listStore(t, store)
	if err != nil {
		return nil, cmp.Or[error](t.err(), inboxRemedies.coreError(err))
	}
	v := newView()
	v.apply(all)
	return v.snapshot(), nil
}

func listStore(t *task, store Store) (*inboxUpdate, error) {
	core, err := t.scanner.engine.Instantiate(offline{})
	if err != nil {
		return nil, err
	}
	defer core.Close()
	if _, err := core.Call("inbox_open", 0, nil); err != nil {
		return nil, err
	}
	if err := mergeStore(t.ctx, core, store); err != nil {
		return nil, err
	}
	reply, err := core.Call("inbox_list", 0, nil)
	if err != nil {
		return nil, err
	}
	var all inboxUpdate
	return &all, json.Unmarshal(reply, &all)
}
