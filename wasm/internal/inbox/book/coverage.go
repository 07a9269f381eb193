package book

import (
	"cmp"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/spanjson"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
)

// Start is where a recipient's history begins: at the earliest of those that are set.
type Start struct {
	Ledger uint32
	// Earliest is the oldest ledger that it has ever covered, or that a source has.
	Earliest bool
	// Time is a date in Unix seconds. Placed is the earliest date that Ledger already stands for.
	Time, Placed int64
}

// Unplaced reports whether Time has yet to be turned into a ledger.
func (s Start) Unplaced() bool { return s.Time != 0 && (s.Placed == 0 || s.Time < s.Placed) }

// Join returns the start that includes both.
func (s Start) Join(other Start) Start {
	return Start{Lowest(s.Ledger, other.Ledger), s.Earliest || other.Earliest, Lowest(s.Time, other.Time), Lowest(s.Placed, other.Placed)}
}

// Lowest returns the lower of two numbers, of which zero is none.
func Lowest[T uint32 | int64](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// Coverage is how much of a recipient's history has been scanned. It only grows.
type Coverage struct {
	Start Start
	// Reach is the ledger that Start last came to, so that progress is known before any source answers.
	Reach   uint32
	Covered span.Set
	// Gaps are ledgers that no source had when they were last wanted.
	Gaps span.Set
	// Kept is the close time in a scan's checkpoint that Covered has taken in. It may have come before any source could show it to be of another chain.
	Kept event.Mark
}

// Join takes in what another record or writer knows.
func (c *Coverage) Join(other *Coverage) {
	c.Start, c.Reach, c.Covered = c.Start.Join(other.Start), Lowest(c.Reach, other.Reach), c.Covered.Plus(other.Covered)
	c.Gaps = c.Gaps.Plus(other.Gaps).Minus(c.Covered)
	if other.Kept.Time != 0 && (c.Kept.Time == 0 || other.Kept.Time < c.Kept.Time) {
		c.Kept = other.Kept
	}
}

// coverageRecord is Coverage as it is stored.
type coverageRecord struct {
	Coverage
	key string
	// network and mark say which chain it is of.
	network string
	mark    event.Mark
	// announcements are the recipient's that were stored by then.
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
	out.Raw("covered", spanjson.Text(c.Covered))
	out.Raw("gaps", spanjson.Text(c.Gaps))
	out.IntIfSet("keptLedger", int64(c.Kept.Ledger))
	out.IntIfSet("keptTime", c.Kept.Time)
	out.Int("announcements", int64(c.announcements.count))
	out.IntIfSet("digest", int64(c.announcements.digest))
	out.StringIfSet("network", c.network)
	out.IntIfSet("markLedger", int64(c.mark.Ledger))
	out.IntIfSet("markTime", c.mark.Time)
	return members(&out)
}

func decodeCoverage(r *record) (*coverageRecord, bool) {
	c, j := &coverageRecord{key: r.key}, &json.Reader{Data: r.value}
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
		case "covered":
			c.Covered = spanjson.Read(j)
		case "gaps":
			c.Gaps = spanjson.Read(j)
		case "keptLedger":
			c.Kept.Ledger = j.Uint32()
		case "keptTime":
			c.Kept.Time = j.Int()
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
	return c, j.Finish()
}
