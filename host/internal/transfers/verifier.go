package transfers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/digest"
	"github.com/stealthscan/stealthscan/host/internal/index"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/transferformat"
)

// Verifier checks the transfers of one folder. Its results stand as far as it came, even after an error.
type Verifier struct {
	Packs     *packdir.Reader
	Published *packdir.TransferReader

	Findings []index.Finding
	// Files has each file that was read.
	Files map[packformat.Entry]bool
	// Compared is the ledgers whose rows were compared with some source's. Loosely is those of them
	// for which the source lacked what the index remembered, so that only rows which need no memory were compared.
	Compared, Loosely span.Set
	// Undecodable is the ledgers that could not be compared, since the source's cannot be decoded.
	Undecodable span.Set
	// LeftOut counts the rows that differ, and that two honest indexes need not agree on.
	LeftOut int
}

// CheckFiles reads the files of some ledgers, and reports whether all are sound.
func (v *Verifier) CheckFiles(ctx context.Context, wanted span.Span) (areSound bool, err error) {
	v.Files = map[packformat.Entry]bool{}
	err = v.Published.Walk(wanted, func(piece packdir.TransferPiece) error {
		if piece.Entry.HasPack() {
			v.Files[piece.Entry] = true
		}
		if piece.Damage != nil {
			v.Findings = append(v.Findings, index.Finding{Span: piece.Entry.Span(), Message: piece.Damage.Error()})
		}
		return ctx.Err()
	})
	return len(v.Findings) == 0, err
}

// CompareWithChain works some rows out again from whole ledgers. With recalls, it first reads what the index remembered before each run of them.
func (v *Verifier) CompareWithChain(ctx context.Context, wanted span.Set, chain *index.Sources, recalls bool, took func(index.Part)) error {
	dir, err := os.MkdirTemp("", "stealthscan-verify-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	opened, err := openPicker(dir, 0, 0)
	if err != nil {
		return err
	}
	defer opened.close()

	r := &replay{preparer: preparer{picker: opened, packs: v.Packs, published: v.Published}, verifier: v, label: chain.Name(), capped: map[[32]byte]bool{}, announced: map[announcement]bool{}}
	for _, ledgers := range splitAtStarts(wanted, v.Published.Starts) {
		r.remembersFrom = remembersFrom(startOf(v.Published.Starts, ledgers.From))
		if recalls {
			if err := r.recall(ctx, chain, ledgers.From, func(part index.Part) error { took(part); return nil }); err != nil {
				return err
			}
		}
		err := chain.Read(ctx, span.SetOf(ledgers), func(part index.Part) error {
			took(part)
			return eachDigest(part, func(d *digest.Digest) error { return r.take(d, packdir.RowsIn(part.Rows, span.Of(d.Ledger))) })
		})
		if err = cmp.Or(err, r.compare()); err != nil {
			return err
		}
	}
	return nil
}

func splitAtStarts(wanted span.Set, starts []packformat.Start) (runs []span.Span) {
	for _, rest := range wanted {
		for _, start := range starts {
			if rest.From < start.Ledger && start.Ledger <= rest.To {
				runs = append(runs, span.Span{From: rest.From, To: start.Ledger - 1})
				rest.From = start.Ledger
			}
		}
		runs = append(runs, rest)
	}
	return runs
}

// startOf returns the start that holds for a ledger, or zero.
func startOf(starts []packformat.Start, ledger uint32) (found packformat.Start) {
	for _, start := range starts {
		if start.Ledger <= ledger {
			found = start
		}
	}
	return found
}

// report notes that some ledgers were compared, and makes a finding of each that differs.
func (v *Verifier) report(ledgers span.Span, lacked, extra []transferformat.Row, source string) {
	v.Compared = v.Compared.With(ledgers)
	type counts struct{ lacked, extra int }
	byLedger := map[uint32]counts{}
	for _, row := range lacked {
		byLedger[row.Filed] = counts{byLedger[row.Filed].lacked + 1, 0}
	}
	for _, row := range extra {
		byLedger[row.Filed] = counts{byLedger[row.Filed].lacked, byLedger[row.Filed].extra + 1}
	}
	for _, ledger := range slices.Sorted(maps.Keys(byLedger)) {
		message := fmt.Sprintf("the transfers differ from those of %s (rows missing: %d, rows too many: %d)", source, byLedger[ledger].lacked, byLedger[ledger].extra)
		v.Findings = append(v.Findings, index.Finding{Span: span.Of(ledger), Message: message})
	}
}

// differences returns the rows that only the other side has, and those that only ours has.
func differences(ours, theirs []transferformat.Row) (lacked, extra []transferformat.Row) {
	surplus := map[transferformat.Row]int{}
	for _, row := range ours {
		surplus[row]++
	}
	for _, row := range theirs {
		surplus[row]--
	}
	for row, count := range surplus {
		if count < 0 {
			lacked = append(lacked, row)
		} else if count > 0 {
			extra = append(extra, row)
		}
	}
	return lacked, extra
}
