package inbox

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/checkpoint"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/protocol/stealth"
	"github.com/stealthscan/stealthscan/wasm/internal/session/settings"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/table"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

const (
	sinceNow      = "now"
	sinceEarliest = "earliest"
)

// Keys are those that are loaded, by number.
type Keys interface {
	// MetaAddress is empty for a number that has no key.
	MetaAddress(number int) string
	// Owns reports whether a key derives this stealth key from this ephemeral one.
	Owns(number int, ephemeralKey, stealthKey [32]byte) bool
}

// addition is a request to add recipients, checked.
type addition struct {
	recipients []newcomer
	since      string
	start      book.Start
	passive    bool
	// checkpoint and matches are what a wallet brings from its earlier scans.
	checkpoint *checkpoint.Checkpoint
	matches    []importedMatch
	// hostMatched means that the host vouches for the matches, as it does for a job's. The simulation has no cryptography.
	hostMatched bool
}

type newcomer struct {
	number            int
	metaAddress, name string
}

func invalid(message string) *fault.Error { return fault.New(fault.InvalidArgument, message) }

// readAddition takes the time in Unix milliseconds.
func readAddition(data []byte, keys Keys, given *settings.Settings, wall int64) (*addition, *fault.Error) {
	const day = 24 * 60 * 60
	a := &addition{}
	j := &json.Reader{Data: data}
	var encodedCheckpoint string
	var ledger int64
	hasMatches := false
	for name := range j.Members() {
		switch string(name) {
		case "recipients":
			for range j.Elements() {
				a.recipients = append(a.recipients, readNewcomer(j, keys))
			}
		case "since":
			a.since = j.Text()
		case "sinceLedger":
			ledger = j.Int()
		case "sinceTime":
			a.start.Time = j.Int()
		case "passive":
			a.passive = j.Bool()
		case "hostMatched":
			a.hostMatched = j.Bool()
		case "checkpoint":
			encodedCheckpoint = j.Text()
		case "matches":
			hasMatches = j.Peek() == '['
			for range j.Elements() {
				a.matches = append(a.matches, readImportedMatch(j))
			}
		default:
			j.Skip()
		}
	}
	a.start.Ledger = uint32(ledger)
	a.start.Earliest = a.since == sinceEarliest
	isKnownWord := a.since == "" || a.since == sinceNow || a.since == sinceEarliest
	isInRange := ledger >= 0 && ledger <= eventid.MaxLedger && a.start.Time >= 0 && a.start.Time < settings.MaxTime
	switch {
	case !j.Finish():
		return nil, invalid("an option of add, or a field of a match, has the wrong type")
	case slices.ContainsFunc(a.recipients, func(n newcomer) bool { return n.metaAddress == "" }):
		return nil, invalid("a recipient was removed while it was being added. Add it again")
	case slices.ContainsFunc(a.recipients, func(n newcomer) bool { return stealth.HoldsViewingKey(n.name, n.metaAddress) }):
		return nil, fault.New(fault.InvalidKey, `a key's "name" holds its viewing key, and names are shown and stored: give it another`)
	case !isKnownWord || !isInRange:
		return nil, invalid("the start must be a ledger, a date after 1970, now or earliest")
	case a.start.Time > wall/1000+day:
		return nil, invalid("the start, " + text.Time(a.start.Time) + ", is in the future, so no history would be scanned. Check the date, or start now")
	case a.since != "" && (ledger != 0 || a.start.Time != 0) || ledger != 0 && a.start.Time != 0:
		return nil, invalid("the start is given in two ways. Give one")
	case (encodedCheckpoint != "") != hasMatches:
		return nil, invalid("a checkpoint and its matches go together, since the ledgers that it covers are not scanned again. Give both, or neither")
	case hasMatches:
		return a, a.takeCheckpoint(encodedCheckpoint, keys, given)
	}
	return a, nil
}

func readNewcomer(j *json.Reader, keys Keys) (n newcomer) {
	for name := range j.Members() {
		switch string(name) {
		case "number":
			n.number = int(j.Uint32())
			n.metaAddress = keys.MetaAddress(n.number)
		case "name":
			n.name = j.Text()
		default:
			j.Skip()
		}
	}
	return n
}

func (a *addition) takeCheckpoint(encoded string, keys Keys, given *settings.Settings) *fault.Error {
	var distinct []string
	var owners table.Table[*newcomer]
	for i := range a.recipients {
		n := &a.recipients[i]
		if owner := owners.At(n.metaAddress); *owner == nil {
			*owner = n
			distinct = append(distinct, n.metaAddress)
		}
	}
	a.checkpoint = checkpoint.New(distinct, given.Contracts, given.Tags)
	if err := a.checkpoint.Resume(encoded); err != nil {
		err.Message += ". To have their history scanned anew, add the keys without it"
		err.Remedy = ""
		return err
	}
	for i := range a.matches {
		m := &a.matches[i]
		owner := owners.Get(m.metaAddress)
		flaw := m.flaw()
		switch {
		case flaw != "":
		case owner == nil:
			flaw = "its metaAddress is not one of the keys'"
		case !a.hostMatched && !m.isOwnedBy(keys, owner.number):
			flaw = "its stealthAddress does not belong to its metaAddress"
		}
		if flaw != "" {
			return invalid("match " + text.Int(i+1) + " is not as a scan gave it: " + flaw + ". Give the matches whole, or add the keys without a checkpoint")
		}
		m.recipient = owner.number
	}
	return nil
}

// giveStart gives a recipient the start and the coverage of the request, at a Unix time in milliseconds.
func (a *addition) giveStart(r *recipient, wall int64) {
	hasStart := r.Start.Join(a.start) != book.Start{}
	if c := a.checkpoint; c != nil {
		r.Extend(&book.Coverage{
			Start:    book.Start{Ledger: c.Covered.From, Placed: c.FromTime},
			Covered:  span.Set{}.With(c.Covered),
			Imported: event.Mark{Ledger: min(c.Mark.Ledger, c.Covered.To), Time: c.Mark.Time},
		})
	}
	switch {
	case a.since == sinceNow && len(r.Covered) == 0: // any start that it has may lie ahead
		r.StartNow(wall)
	case a.since == sinceNow && a.checkpoint != nil:
	case hasStart:
		r.StartAt(a.start)
	default: // a checkpoint is no start, since its scan may have had fewer sources
		r.StartAt(book.Start{Earliest: true})
	}
}
