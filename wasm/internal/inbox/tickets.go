package inbox

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
)

// ticket is a caller's wait. It settles once its test has passed, and all changes up to then are stored.
type ticket struct {
	number uint32
	test   func() (passed bool, err *fault.Error) // nil once it has passed
	// savesAll also waits for every recipient's coverage to be stored.
	savesAll bool

	err   *fault.Error
	after position
}

// position counts the payments and the recipients that have passed through the publisher.
type position struct{ payments, recipients int }

// tickets are those that have yet to settle.
type tickets []*ticket

func (ts *tickets) add(t *ticket) { *ts = append(*ts, t) }

// test runs the tests, and reports whether any has passed by now. One that passes is to settle after its backlog.
func (ts tickets) test(backlogFor func(*ticket) position) (anyPassed bool) {
	for _, t := range ts {
		if t.test != nil {
			if passed, err := t.test(); passed {
				t.test, t.err, t.after = nil, err, backlogFor(t)
			}
		}
		anyPassed = anyPassed || t.test == nil
	}
	return anyPassed
}

// giveUp fails those that have not passed.
func (ts tickets) giveUp(why *fault.Error) {
	for _, t := range ts {
		if t.test != nil {
			t.test, t.err = nil, why
		}
	}
}

// takeSettled takes out those that have passed, and wait for nothing beyond a position.
func (ts *tickets) takeSettled(reached position) (settled tickets) {
	*ts = slices.DeleteFunc(*ts, func(t *ticket) bool {
		settles := t.test == nil && t.after.payments <= reached.payments && t.after.recipients <= reached.recipients
		if settles {
			settled = append(settled, t)
		}
		return settles
	})
	return settled
}
