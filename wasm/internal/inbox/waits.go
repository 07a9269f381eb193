package inbox

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
)

// ending says whether a wait is over, and why it failed if it did.
type ending func() (over bool, err *fault.Error)

func atOnce() (over bool, err *fault.Error) { return true, nil }

// ticket is the answer to one of the host's calls. The host gets it once all changes up to its wait's end are stored.
type ticket struct {
	number uint32
	// savesAll has it also wait for every recipient's coverage to be stored.
	savesAll bool
	err      *fault.Error
}

type wait struct {
	ticket
	isOver ending
}

// waits are the host's calls that are not over.
type waits []wait

func (ws *waits) add(t ticket, isOver ending) { *ws = append(*ws, wait{ticket: t, isOver: isOver}) }

// takeFinished takes out the waits that are over. If a reason to give up is given, the rest fail with that.
func (ws *waits) takeFinished(giveUp *fault.Error) (tickets []ticket) {
	*ws = slices.DeleteFunc(*ws, func(w wait) bool {
		over, err := w.isOver()
		if !over && giveUp == nil {
			return false
		}
		w.err = err
		if !over {
			w.err = giveUp
		}
		tickets = append(tickets, w.ticket)
		return true
	})
	return tickets
}
