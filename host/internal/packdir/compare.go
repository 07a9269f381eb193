package packdir

import (
	"math"
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// Difference is a ledger on which our announcements and another's disagree.
type Difference struct {
	Ledger uint32
	// Lacked are those that only the other has. Extra counts those that only we have.
	Lacked []wire.Row
	Extra  int
	// Doubtful means that all the lacked ones are unverified, and so may be of failed transactions.
	Doubtful bool
}

// Compare takes two lists of the same ledgers' announcements, each in the order of their ledgers.
func Compare(ours, theirs []wire.Row) []Difference {
	var differences []Difference
	for len(ours) > 0 || len(theirs) > 0 {
		ledger := min(firstLedger(ours), firstLedger(theirs))
		ourRows := RowsIn(ours, span.Of(ledger))
		theirRows := RowsIn(theirs, span.Of(ledger))
		ours = ours[len(ourRows):]
		theirs = theirs[len(theirRows):]
		if slices.Equal(ourRows, theirRows) {
			continue
		}

		lacked := rowsNotIn(theirRows, ourRows)
		// The search of an undecodable ledger also finds what is no announcement. Such an extra row hides no payment.
		extra := slices.DeleteFunc(rowsNotIn(ourRows, theirRows), isUnverified)
		if len(lacked) == 0 && len(extra) == 0 {
			continue
		}
		differences = append(differences, Difference{
			Ledger:   ledger,
			Lacked:   lacked,
			Extra:    len(extra),
			Doubtful: len(lacked) > 0 && !slices.ContainsFunc(lacked, isVerified),
		})
	}
	return differences
}

func isUnverified(row wire.Row) bool { return row.Flags&wire.Unverified != 0 }

func isVerified(row wire.Row) bool { return !isUnverified(row) }

// firstLedger returns a number above every ledger if there is no row.
func firstLedger(rows []wire.Row) uint32 {
	if len(rows) == 0 {
		return math.MaxUint32
	}
	return rows[0].ID.Ledger()
}

// rowsNotIn returns the rows that the others lack. An unverified row has no place
// in its ledger, so it stands for any number of rows that have its content.
func rowsNotIn(rows, others []wire.Row) []wire.Row {
	unpaired := map[wire.Row]int{}
	contents := map[wire.Row]bool{}
	unverifiedContents := map[wire.Row]bool{}
	for _, other := range others {
		unpaired[other]++
		contents[contentOf(other)] = true
		if isUnverified(other) {
			unverifiedContents[contentOf(other)] = true
		}
	}

	var lacked []wire.Row
	for _, row := range rows {
		switch {
		case unpaired[row] > 0:
			unpaired[row]--
		case unverifiedContents[contentOf(row)]:
			// One of the others stands for this row.
		case isUnverified(row) && contents[contentOf(row)]:
			// This row stands for one of the others.
		default:
			lacked = append(lacked, row)
		}
	}
	return lacked
}

// contentOf returns a row as the search of its ledger would find it.
func contentOf(row wire.Row) wire.Row {
	row.ID = eventid.New(row.ID.Ledger(), 0, 0, 0)
	row.Flags |= wire.Unverified
	return row
}
