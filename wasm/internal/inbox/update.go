package inbox

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/format/spanjson"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

type state string

const (
	syncing    state = "syncing"
	synced     state = "synced"
	incomplete state = "incomplete"
	offline    state = "offline"
	failed     state = "failed"
)

// summary is the part of an update that is given whole each time.
type summary struct {
	state    state
	failure  *fault.Error
	progress float64
	tip      event.Mark
	owed     int
	warnings []*fault.Warning
}

func (s *summary) encode() *json.Object {
	var out json.Object
	out.String("state", string(s.state))
	if s.failure != nil {
		out.Raw("error", string(s.failure.JSON()))
	}
	// Rounding down keeps 1 for all that is wanted.
	const steps = 10000
	progress := uint64(s.progress * steps)
	out.Raw("progress", text.Int(int64(progress/steps))+"."+string(text.AppendPadded(nil, progress%steps, 4)))
	if s.tip.Ledger != 0 {
		var tip json.Object
		tip.Int("ledger", int64(s.tip.Ledger))
		if s.tip.Time != 0 {
			tip.String("time", text.Time(s.tip.Time))
		}
		out.Raw("tip", string(tip.Close()))
	}
	out.Int("owed", int64(s.owed))
	var warnings list
	for _, warning := range s.warnings {
		warnings = append(warnings.next(), warning.JSON()...)
	}
	warnings.addTo(&out, "warnings")
	return &out
}

// list is a JSON array that is being written.
type list []byte

// next returns the list, ready for another element.
func (l list) next() list {
	if len(l) == 0 {
		return append(l, '[')
	}
	return append(l, ',')
}

func (l list) addTo(out *json.Object, name string) {
	if len(l) > 0 {
		out.Raw(name, string(append(l, ']')))
	}
}

// update is an Update delivery. docs/interface.md gives its form.
type update struct {
	summary              summary
	recipients, payments list
	removed              []int
	settled              []ticket
}

func (u *update) empty() bool {
	return len(u.recipients)+len(u.payments)+len(u.removed)+len(u.settled) == 0
}

func (u *update) addPayment(p *book.Payment, recipient int) {
	u.payments = p.AppendJSON(u.payments.next(), recipient)
}

func (u *update) addRecipient(a *book.Account, number int) {
	var out json.Object
	out.Int("number", int64(number))
	out.String("metaAddress", a.MetaAddress)
	out.StringIfSet("name", a.Name)
	out.Raw("covered", spanjson.Text(a.Covered))
	out.Raw("gaps", spanjson.Text(a.Gaps))
	u.recipients = append(u.recipients.next(), out.Close()...)
}

// encode adds the changes to the summary's object.
func (u *update) encode(out *json.Object) []byte {
	var removed, settled list
	for _, number := range u.removed {
		removed = append(removed.next(), text.Int(number)...)
	}
	for _, t := range u.settled {
		var outcome json.Object
		outcome.Int("ticket", int64(t.number))
		if t.err != nil {
			outcome.Raw("error", string(t.err.JSON()))
		}
		settled = append(settled.next(), outcome.Close()...)
	}
	removed.addTo(out, "removed")
	u.recipients.addTo(out, "recipients")
	u.payments.addTo(out, "payments")
	settled.addTo(out, "settled")
	return out.Close()
}
