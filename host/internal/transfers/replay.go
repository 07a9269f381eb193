package transfers

import (
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/digest"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/transferformat"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// replay picks rows as the index did, and has them compared a file at a time.
type replay struct {
	preparer
	verifier *Verifier
	label    string

	// pending is the ledgers that have yet to be compared, which lie in one entry. rows are theirs.
	pending span.Span
	rows    []transferformat.Row
	// announced has the announcements of those ledgers.
	announced map[announcement]bool
	// isLoose is set for good once the replay has known less than the index did.
	isLoose bool
	// capped has the addresses that the published rows have marked so since the replay began.
	capped map[[32]byte]bool
}

type announcement struct {
	ledger uint32
	prefix prefix
}

func (r *replay) entryAt(ledger uint32) packformat.Entry {
	return r.published.Entries[r.published.Find(ledger)]
}

func (r *replay) take(d *digest.Digest, announcements []wire.Row) error {
	if d.IsUndecodable {
		r.verifier.Undecodable = r.verifier.Undecodable.With(span.Of(d.Ledger))
		return nil
	}
	if r.pending.Empty() || d.Ledger != r.pending.To+1 {
		if err := r.begin(d.Ledger); err != nil {
			return err
		}
	}
	rows, err := r.pick(d, announcements)
	if err != nil {
		return err
	}
	for i := range announcements {
		r.announced[announcement{d.Ledger, announcements[i].Address}] = true
	}
	r.rows = append(r.rows, rows...)
	r.pending.To = d.Ledger
	if len(r.rows) > 2*transferformat.MaxRows {
		r.rows = packdir.KeepLastHoldings(r.rows)
	}
	if d.Ledger == r.entryAt(d.Ledger).To {
		return r.compare()
	}
	return nil
}

func (r *replay) begin(ledger uint32) error {
	if err := r.compare(); err != nil {
		return err
	}
	// A file keeps only each holding's last row, so the first part of one does not say all that was known by then.
	entry := r.entryAt(ledger)
	isInsideFile := entry.HasPack() && entry.From < ledger
	lacksHistory := startOf(r.published.Starts, ledger).RemembersFrom == 0 || r.lacksHistory(ledger)
	r.isLoose = r.isLoose || lacksHistory || isInsideFile && r.watchlist.Through+1 != ledger
	r.pending = span.Span{From: ledger, To: ledger - 1}
	return r.catchUp(ledger - 1)
}

// compare compares the pending ledgers.
func (r *replay) compare() error {
	ledgers := r.pending
	derived := packdir.KeepLastHoldings(r.rows)
	r.pending = span.Span{}
	r.rows = nil
	if ledgers.Empty() {
		return nil
	}
	defer clear(r.announced)
	published, err := r.published.Rows(ledgers)
	if err != nil {
		return err
	}
	for _, row := range published {
		if row.Kind == transferformat.Partial && row.Reason == transferformat.Capped {
			r.capped[row.Address] = true
		}
	}

	isWholeFile := r.entryAt(ledgers.From).Span() == ledgers
	endsFile := r.entryAt(ledgers.From).To == ledgers.To
	lacked, extra := differences(r.comparable(published, isWholeFile), r.comparable(derived, isWholeFile))
	differing := len(lacked) + len(extra)
	if r.isLoose {
		lacked, extra = withoutRefiled(lacked, extra)
	}
	lacked = slices.DeleteFunc(lacked, func(row transferformat.Row) bool { return r.mayBeLacked(&row, endsFile) })
	extra = slices.DeleteFunc(extra, func(row transferformat.Row) bool { return r.mayBeExtra(&row) })
	r.verifier.LeftOut += differing - len(lacked) - len(extra)
	if r.isLoose {
		r.verifier.Loosely = r.verifier.Loosely.With(ledgers)
	}
	r.verifier.report(ledgers, lacked, extra, r.label)
	return nil
}

// comparable blanks the fields that depend on what is not being compared.
func (r *replay) comparable(rows []transferformat.Row, isWholeFile bool) []transferformat.Row {
	for i := range rows {
		row := &rows[i]
		if r.isLoose || !isWholeFile {
			row.Flags &^= transferformat.Opened
		}
		if r.isLoose && row.Kind == transferformat.Received && row.Has(transferformat.Claim) {
			row.Counterparty = [32]byte{}
			row.HasCounterparty = false
			row.Memo = transferformat.Memo{}
		}
	}
	return rows
}

// withoutRefiled drops the holdings that differ only in where they are filed, because one side brought them again for an announcement.
func withoutRefiled(lacked, extra []transferformat.Row) (_, _ []transferformat.Row) {
	unfiled := func(row transferformat.Row) transferformat.Row {
		row.Filed = 0
		return row
	}
	sides := map[transferformat.Row]int{}
	for _, row := range slices.Concat(lacked, extra) {
		sides[unfiled(row)]++
	}
	isOnBoth := func(row transferformat.Row) bool { return row.Kind.IsHolding() && sides[unfiled(row)] > 1 }
	return slices.DeleteFunc(lacked, isOnBoth), slices.DeleteFunc(extra, isOnBoth)
}

// isInherited reports whether the index may not have watched a row's address as the replay does: the packs may have gained its first announcement later.
func (r *replay) isInherited(row *transferformat.Row) bool {
	return r.watchlist.originOf(prefixOf(&row.Address)) == inherited
}

// mayBeLacked reports whether an honest index could lack a row that the replay has picked.
func (r *replay) mayBeLacked(row *transferformat.Row, endsFile bool) bool {
	mayBeSuperseded := row.Kind.IsHolding() && !endsFile
	mayBeCapped := !row.Kind.IsHolding() && r.capped[row.Address]
	return r.isInherited(row) || mayBeSuperseded || r.isLoose && (mayBeCapped || r.dependsOnMemory(row))
}

// mayBeExtra reports whether an honest index could have a row that the replay has not picked.
func (r *replay) mayBeExtra(row *transferformat.Row) bool {
	if !r.isLoose && !r.isInherited(row) {
		return false
	}
	isPastOurCap := !row.Kind.IsHolding() && r.watchlist.tallyOf(row).count >= Cap
	return isPastOurCap || r.dependsOnMemory(row)
}

func (r *replay) dependsOnMemory(row *transferformat.Row) bool {
	if row.Ledger != row.Filed {
		return r.announced[announcement{row.Filed, prefixOf(&row.Address)}]
	}
	return row.Kind == transferformat.Partial || row.Kind == transferformat.Unclaimable
}
