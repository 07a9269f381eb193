package inbox

import (
	"context"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/inbox/view"
	"github.com/stealthscan/stealthscan/host/internal/task"
)

// Read returns a view of every recipient and payment in a store. It writes nothing and contacts nothing.
func Read[P any](ctx context.Context, runner *task.Runner, store Store, form view.Form[P]) (*view.View[P], error) {
	t, err := runner.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer t.End()

	everything, err := listStore(t, store, form)
	if err != nil {
		// A store that was cancelled in the middle of a read has not failed.
		if t.Cancelled() {
			return nil, t.Err()
		}
		return nil, fault.FromEngine(err)
	}
	v := view.New(form)
	v.Apply(everything)
	return v, nil
}

// listStore has the core check a store, and returns all that it holds as one update.
func listStore[P any](t *task.Task, store Store, form view.Form[P]) (*view.Update[P], error) {
	core, err := t.Instantiate(engine.Offline{})
	if err != nil {
		return nil, err
	}
	defer core.Close()
	if _, err := core.Call("inbox_open", 0, nil); err != nil {
		return nil, err
	}
	stored := &records{store: store}
	if err := stored.mergeInto(t.Context(), core); err != nil {
		return nil, err
	}
	reply, err := core.Call("inbox_list", 0, nil)
	if err != nil {
		return nil, err
	}
	return form.DecodeUpdate(reply)
}
