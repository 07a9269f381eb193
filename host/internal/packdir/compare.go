package packdir

import (
	"math"
	"slices"
)

// Difference is a ledger on which our announcements and another's disagree.
type Difference struct {
	Ledger uint32
	// Lacked counts those that only the other has, and Extra those that only we have.
	Lacked, Extra int
	// Doubtful means that all the lacked ones are unverified, and so may be of failed transactions.
	Doubtful bool
}

// Compare takes two lists of the same ledgers' announcements, in the order of their ledgers.
func Compare(ours, theirs []Row) (differences []Difference) {
	for len(ours)+len(theirs) > 0 {
		ledger := min(firstLedger(ours), firstLedger(theirs))
		a, b := takeLedger(&ours, ledger), takeLedger(&theirs, ledger)
		if slices.Equal(a, b) {
			continue
		}
		// A search of an undecodable ledger also finds what is no announcement, which hides no payment.
		lacked, extra := unmatched(b, a), slices.DeleteFunc(unmatched(a, b), isUnverified)
		if len(lacked)+len(extra) > 0 {
			doubtful := len(lacked) > 0 && !slices.ContainsFunc(lacked, func(row Row) bool { return !row.Unverified })
			differences = append(differences, Difference{ledger, len(lacked), len(extra), doubtful})
		}
	}
	return differences
}

func isUnverified(row Row) bool { return row.Unverified }

func firstLedger(rows []Row) uint32 {
	if len(rows) == 0 {
		return math.MaxUint32
	}
	return rows[0].Ledger
}

func takeLedger(rows *[]Row, ledger uint32) []Row {
	taken := RowsIn(*rows, Range{0, ledger})
	*rows = (*rows)[len(taken):]
	return taken
}

// unmatched returns the rows that the others lack. An unverified row has no place, so it stands for any with its content.
func unmatched(rows, others []Row) (rest []Row) {
	unplaced := func(row Row) Row {
		row.Transaction, row.Operation, row.Index, row.Unverified = 0, 0, 0, true
		return row
	}
	counts, contents := map[Row]int{}, map[Row]bool{}
	for _, row := range others {
		counts[row]++
		contents[unplaced(row)] = contents[unplaced(row)] || row.Unverified
	}
	for _, row := range rows {
		otherIsUnverified, known := contents[unplaced(row)]
		if counts[row]--; counts[row] < 0 && !otherIsUnverified && (!known || !row.Unverified) {
			rest = append(rest, row)
		}
	}
	return rest
}
