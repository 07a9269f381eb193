package packdir

import (
	"cmp"
	"sort"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// RowsIn returns the rows of a span, from some that are in the order of their ledgers.
func RowsIn(rows []wire.Row, ledgers span.Span) []wire.Row {
	start := sort.Search(len(rows), func(i int) bool { return rows[i].ID.Ledger() >= ledgers.From })
	rows = rows[start:]
	end := sort.Search(len(rows), func(i int) bool { return rows[i].ID.Ledger() > ledgers.To })
	return rows[:end]
}

// compareRows puts rows in chain order.
func compareRows(a, b wire.Row) int {
	if a.ID.Operation != b.ID.Operation {
		return cmp.Compare(a.ID.Operation, b.ID.Operation)
	}
	return cmp.Compare(a.ID.Index, b.ID.Index)
}
