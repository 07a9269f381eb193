package book

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/spanjson"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
)

// Start is where a recipient's history begins: at the earliest of those that are set.
type Start struct {
	// Ledger is the first ledger that is wanted, or zero.
	Ledger uint32
	// Earliest asks for the oldest ledger that the recipient has ever covered, or that a source has.
	Earliest bool
	// Time is a date in Unix seconds, or zero.
	Time int64
	// Placed is the earliest date that Ledger already stands for, or zero.
	Placed int64
}

// Unplaced reports whether Time has yet to be turned into a ledger.
func (s Start) Unplaced() bool { return s.Time != 0 && (s.Placed == 0 || s.Time < s.Placed) }

// Join returns the start that includes both.
func (s Start) Join(other Start) Start {
	return Start{
		Ledger:   Lowest(s.Ledger, other.Ledger),
		Earliest: s.Earliest || other.Earliest,
		Time:     Lowest(s.Time, other.Time),
		Placed:   Lowest(s.Placed, other.Placed),
	}
}

// Lowest returns the lower of two numbers. A zero means that the number is not set, so the other is returned.
func Lowest[T uint32 | int64](a, b T) T {
	switch {
	case a == 0:
		return b
	case b == 0:
		return a
	}
	return min(a, b)
}

// Coverage is how much of a recipient's history has been scanned. It only grows.
type Coverage struct {
	Start Start
	// Reach is the ledger that Start last came to, so that progress is known before any source answers.
	Reach uint32
	// EarliestKnown means that Reach takes in the oldest ledger of some packs or a lake. An earliest start can then do without them.
	EarliestKnown bool
	Covered       span.Set
	// Gaps are ledgers that no source had when they were last wanted.
	Gaps span.Set
	// Imported is a time by which a ledger had closed, from a scan's checkpoint that Covered has taken in, or the earliest of several.
	// It is stored because the checkpoint may have come before any source could show it to be of another chain.
	Imported event.Mark
}

// Join takes in what another record or writer knows.
func (c *Coverage) Join(other *Coverage) {
	c.Start = c.Start.Join(other.Start)
	c.Reach = Lowest(c.Reach, other.Reach)
	c.EarliestKnown = c.EarliestKnown || other.EarliestKnown
	c.Covered = c.Covered.Plus(other.Covered)
	c.Gaps = c.Gaps.Plus(other.Gaps).Minus(c.Covered)
	if Lowest(c.Imported.Time, other.Imported.Time) != c.Imported.Time {
		c.Imported = other.Imported
	}
}

// coverageRecord is Coverage as it is stored.
type coverageRecord struct {
	Coverage
	key string
	// network and mark say which chain the ledgers belong to.
	network string
	mark    event.Mark
	// announcements sums up those of the recipient that were stored when the record was written.
	announcements tally
}

func (c *coverageRecord) encode() string {
	var out json.Object
	out.IntIfSet("sinceLedger", int64(c.Start.Ledger))
	if c.Start.Earliest {
		out.Bool("sinceEarliest", true)
	}
	out.IntIfSet("sinceTime", c.Start.Time)
	out.IntIfSet("placedTime", c.Start.Placed)
	out.IntIfSet("reach", int64(c.Reach))
	if c.EarliestKnown {
		out.Bool("earliestKnown", true)
	}
	out.Raw("covered", spanjson.Text(c.Covered))
	out.Raw("gaps", spanjson.Text(c.Gaps))
	out.IntIfSet("keptLedger", int64(c.Imported.Ledger))
	out.IntIfSet("keptTime", c.Imported.Time)
	out.Int("announcements", int64(c.announcements.count))
	out.IntIfSet("digest", int64(c.announcements.digest))
	out.StringIfSet("network", c.network)
	out.IntIfSet("markLedger", int64(c.mark.Ledger))
	out.IntIfSet("markTime", c.mark.Time)
	return members(&out)
}

func decodeCoverage(r *record) (*coverageRecord, bool) {
	c := &coverageRecord{key: r.key}
	j := &json.Reader{Data: r.value}
	for name := range j.Members() {
		switch string(name) {
		case "sinceLedger":
			c.Start.Ledger = j.Uint32()
		case "sinceEarliest":
			c.Start.Earliest = j.Bool()
		case "sinceTime":
			c.Start.Time = j.Int()
		case "placedTime":
			c.Start.Placed = j.Int()
		case "reach":
			c.Reach = j.Uint32()
		case "earliestKnown":
			c.EarliestKnown = j.Bool()
		case "covered":
			c.Covered = spanjson.Read(j)
		case "gaps":
			c.Gaps = spanjson.Read(j)
		case "keptLedger":
			c.Imported.Ledger = j.Uint32()
		case "keptTime":
			c.Imported.Time = j.Int()
		case "announcements":
			c.announcements.count = j.Uint32()
		case "digest":
			c.announcements.digest = j.Uint32()
		case "network":
			c.network = j.Text()
		case "markLedger":
			c.mark.Ledger = j.Uint32()
		case "markTime":
			c.mark.Time = j.Int()
		default:
			j.Skip()
		}
	}
	// Version 0.2 may have stored a tip that was false here. The time still holds for the ledgers that are covered.
	c.Imported.Ledger = min(c.Imported.Ledger, c.Covered.Extent().To)
	return c, j.Finish()
}
