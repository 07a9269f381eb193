package inbox

import (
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

// Keys are those that are loaded, by number.
type Keys interface {
	// MetaAddress is empty for a number that has no key.
	MetaAddress(number int) string
	// Number is negative for a meta-address, as pasted, that has no key.
	Number(metaAddress string) int
	// Owns reports whether a key derives this stealth key from this ephemeral one.
	Owns(number int, ephemeralKey, stealthKey [32]byte) bool
}

// addition is a request to add some recipients, or to rescan them. Once it has been read, no part of it can be refused.
type addition struct {
	recipients []newcomer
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
	// written is its own start as it was given. since is what that says, or else the request's start.
	written string
	since   settings.Since
}

func invalid(message string) *fault.Error { return fault.New(fault.InvalidArgument, message) }

// readAddition takes the time in Unix milliseconds.
func readAddition(data []byte, keys Keys, given *settings.Settings, wall int64) (*addition, *fault.Error) {
	a := &addition{}
	j := &json.Reader{Data: data}
	var encodedCheckpoint, writtenSince string
	hasMatches := false
	for name := range j.Members() {
		switch string(name) {
		case "recipients":
			for range j.Elements() {
				a.recipients = append(a.recipients, readNewcomer(j, keys))
			}
		case "since":
			writtenSince = j.Text()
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
	if !j.Finish() {
		return nil, invalid("an option, or a field of a match, has the wrong type")
	}
	since, flaw := readSince(writtenSince, wall)
	if flaw != "" {
		return nil, invalid("the start" + flaw)
	}
	for i := range a.recipients {
		if err := a.recipients[i].check(i, since, wall); err != nil {
			return nil, err
		}
	}
	switch {
	case (encodedCheckpoint != "") != hasMatches:
		return nil, invalid("a checkpoint and its matches go together, since the ledgers that it covers are not scanned again. Give both, or neither")
	case hasMatches:
		return a, a.takeCheckpoint(encodedCheckpoint, keys, given)
	}
	return a, nil
}

// readSince returns a start, or the rest of a sentence that says what is wrong with it.
func readSince(written string, wall int64) (since settings.Since, flaw string) {
	since, ok := settings.ParseSince(written)
	if !ok {
		return since, " must be a ledger, a date such as 2026-03-31, now or earliest"
	}
	return since, flawOf(since, wall)
}

// flawOf returns the rest of a sentence that says why a start cannot be meant, or nothing.
func flawOf(since settings.Since, wall int64) string {
	const day = 24 * 60 * 60
	if since.Time <= wall/1000+day {
		return ""
	}
	return " is in the future, so no history would be scanned. Check the date"
}

func readNewcomer(j *json.Reader, keys Keys) newcomer {
	n := newcomer{number: -1}
	for name := range j.Members() {
		switch string(name) {
		case "number":
			n.number = int(j.Uint32())
		case "metaAddress":
			n.number = keys.Number(j.Text())
		case "name":
			n.name = j.Text()
		case "since":
			n.written = j.Text()
		default:
			j.Skip()
		}
	}
	n.metaAddress = keys.MetaAddress(n.number)
	return n
}

// check checks the recipient at an index of the list, and gives it the request's start unless it has its own.
func (n *newcomer) check(index int, usual settings.Since, wall int64) *fault.Error {
	own, flaw := readSince(n.written, wall)
	n.since = own
	if own == (settings.Since{}) {
		n.since = usual
	}
	switch {
	case n.metaAddress == "":
		return invalid("recipient " + text.Int(index+1) + " has no key in the inbox, or was removed meanwhile. Check its meta-address, and add its key")
	case flaw != "":
		return fault.New(fault.InvalidKey, `the "since" of key `+text.Int(index+1)+flaw)
	case stealth.HoldsViewingKey(n.name, n.metaAddress):
		return fault.New(fault.InvalidKey, `a key's "name" holds its viewing key, and names are shown and stored: give it another`)
	}
	return nil
}

// start returns its start, unless that is 'now' or none.
func (n *newcomer) start() book.Start {
	isDeclared := n.since.Ledger != 0 || n.since.Time != 0
	return book.Start{Ledger: n.since.Ledger, Time: n.since.Time, Earliest: n.since.Earliest, IsDeclared: isDeclared}
}

// imported returns the coverage that the request's checkpoint brings for some contracts.
func (a *addition) imported(contracts uint32) *book.Coverage {
	c := a.checkpoint
	return &book.Coverage{
		Start:    book.Start{Ledger: c.Covered.From, PlacedTime: c.FromTime},
		Track:    book.Track{Covered: book.Spread(contracts, c.Covered)},
		Imported: event.Mark{Ledger: min(c.Mark.Ledger, c.Covered.To), Time: c.Mark.Time},
	}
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
