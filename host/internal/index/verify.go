package index

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
)

// Finding is a pack that cannot be used, or a ledger that differs.
type Finding struct {
	span.Span
	Message string
}

// Verifier checks one set of packs. Its results stand as far as it came, even after an error.
type Verifier struct {
	Packs *packdir.Reader
	// Sample is how many ledgers to compare with each source. Zero means all.
	Sample uint32

	// Findings are in the order of their ledgers.
	Findings []Finding
	// Compared is the ledgers that were compared with some source.
	Compared span.Set
	// Uncompared is the ledgers that could be compared with none. It leaves out those that a sample skipped.
	Uncompared span.Set
	// Files has each pack that was read.
	Files map[packformat.Entry]bool
}

// Run compares some ledgers that the packs have with each source, and checks their files.
func (v *Verifier) Run(ctx context.Context, wanted span.Set, sources []Source) error {
	v.Files = map[packformat.Entry]bool{}
	defer v.sortFindings()

	var unsampled span.Set
	for _, source := range sources {
		held, err := source.Holds(ctx, wanted)
		if err != nil {
			return err
		}
		chosen := Sample(held, v.Sample)
		unsampled = unsampled.Plus(held.Minus(chosen))
		if err := v.compare(ctx, chosen, source); err != nil {
			return err
		}
	}
	if len(sources) > 0 {
		v.Uncompared = wanted.Minus(v.Compared).Minus(unsampled)
	}
	return v.checkUnreadFiles(ctx, wanted)
}

func (v *Verifier) sortFindings() {
	slices.SortStableFunc(v.Findings, func(a, b Finding) int { return cmp.Compare(a.From, b.From) })
}

// checkUnreadFiles reads the packs that no comparison needed.
func (v *Verifier) checkUnreadFiles(ctx context.Context, wanted span.Set) error {
	var read []span.Span
	for entry := range v.Files {
		read = append(read, entry.Span())
	}
	return v.Packs.Walk(wanted.Minus(span.SetOf(read...)), func(piece packdir.Piece) error {
		v.noteFile(piece)
		return ctx.Err()
	})
}

// noteFile records a piece's pack, and any damage to it, the first time that the pack is read.
func (v *Verifier) noteFile(piece packdir.Piece) {
	if !piece.Entry.HasPack() || v.Files[piece.Entry] {
		return
	}
	v.Files[piece.Entry] = true
	if piece.Damage != nil {
		v.Findings = append(v.Findings, Finding{Span: piece.Entry.Span(), Message: piece.Damage.Error()})
	}
}

// compare compares some ledgers with one source.
func (v *Verifier) compare(ctx context.Context, wanted span.Set, source Source) error {
	var compared span.Set
	// damaged keeps a pack that cannot be used from being fetched again for each part.
	var damaged span.Set

	err := source.Read(ctx, wanted, func(part Part) error {
		// False times would make a scan from a date start too late.
		if err := packdir.CheckTimes(v.Packs.Manifest, part.Times); err != nil {
			return fmt.Errorf("the packs and %s disagree: %w", source.Name(), err)
		}
		return v.Packs.Walk(damaged.Lacks(part.Ledgers), func(piece packdir.Piece) error {
			v.noteFile(piece)
			if piece.Damage != nil {
				damaged = span.Append(damaged, piece.Entry.Span())
				return ctx.Err()
			}
			theirs := packdir.RowsIn(part.Rows, piece.Ledgers)
			for _, d := range packdir.Compare(piece.Rows, theirs) {
				v.Findings = append(v.Findings, Finding{Span: span.Of(d.Ledger), Message: describe(d, source.Name())})
			}
			compared = span.Append(compared, piece.Ledgers)
			return nil
		})
	})
	v.Compared = v.Compared.Plus(compared)
	return err
}

func describe(d packdir.Difference, source string) string {
	var clauses []string
	if len(d.Lacked) > 0 {
		clause := fmt.Sprintf("lack %s that %s has", announcements(len(d.Lacked)), source)
		if d.Doubtful {
			clause += " (unverified, so perhaps of a failed transaction)"
		}
		clauses = append(clauses, clause)
	}
	if d.Extra > 0 {
		clauses = append(clauses, fmt.Sprintf("have %s that %s lacks", announcements(d.Extra), source))
	}
	return "the packs " + strings.Join(clauses, ", and ")
}

// announcements words a count of them for a message.
func announcements(count int) string {
	if count == 1 {
		return "1 announcement"
	}
	return fmt.Sprintf("%d announcements", count)
}
