package index

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
)

// Finding is a pack that cannot be used, or a ledger that differs.
type Finding struct {
	packdir.Range
	Message string
}

// Verifier checks one set of packs. Its results stand as far as it came, even after an error.
type Verifier struct {
	Packs *packdir.Reader
	// Sample is how many ledgers to compare with each source. Zero means all.
	Sample uint32

	// Findings are in the order of their ledgers.
	Findings []Finding
	// Compared is the ledgers that some source was compared on. Uncompared is those that none could be.
	Compared, Uncompared packdir.Ranges
	// Files has each pack that was read.
	Files map[packdir.Entry]bool
}

// Run compares some ledgers that the packs have with each source, and checks their files.
func (v *Verifier) Run(ctx context.Context, wanted packdir.Ranges, sources []Source) error {
	v.Files = map[packdir.Entry]bool{}
	defer func() {
		slices.SortStableFunc(v.Findings, func(a, b Finding) int { return cmp.Compare(a.From, b.From) })
	}()
	var unsampled packdir.Ranges
	for _, source := range sources {
		held, err := source.Holds(ctx, wanted)
		if err != nil {
			return err
		}
		chosen := sample(held, v.Sample, rand.Uint32N)
		unsampled = packdir.SetOf(slices.Concat(unsampled, held.Minus(chosen))...)
		if err := v.compare(ctx, chosen, source); err != nil {
			return err
		}
	}
	if len(sources) > 0 {
		v.Uncompared = wanted.Minus(v.Compared).Minus(unsampled)
	}
	var read []packdir.Range
	for entry := range v.Files {
		read = append(read, entry.Range())
	}
	return v.Packs.Walk(wanted.Minus(packdir.SetOf(read...)), func(piece packdir.Piece) error {
		v.note(piece)
		return ctx.Err()
	})
}

func (v *Verifier) note(piece packdir.Piece) {
	if piece.Entry.Announcements == 0 || v.Files[piece.Entry] {
		return
	}
	if v.Files[piece.Entry] = true; piece.Damage != nil {
		v.Findings = append(v.Findings, Finding{piece.Entry.Range(), piece.Damage.Error()})
	}
}

func (v *Verifier) compare(ctx context.Context, wanted packdir.Ranges, source Source) error {
	var compared, damaged packdir.Ranges
	defer func() { v.Compared = packdir.SetOf(slices.Concat(v.Compared, compared)...) }()
	return source.Read(ctx, wanted, func(part Part) error {
		// False times would make a scan from a date start too late.
		if err := v.Packs.CheckTimes(part.Times); err != nil {
			return fmt.Errorf("the packs and %s disagree: %w", source.Name(), err)
		}
		return v.Packs.Walk(packdir.Ranges{part.Range}.Minus(damaged), func(piece packdir.Piece) error {
			if v.note(piece); piece.Damage != nil {
				damaged.Add(piece.Entry.Range())
				return ctx.Err()
			}
			for _, d := range packdir.Compare(piece.Rows, packdir.RowsIn(part.Rows, piece.Range)) {
				v.Findings = append(v.Findings, Finding{packdir.Range{From: d.Ledger, To: d.Ledger}, describe(d, source.Name())})
			}
			compared.Add(piece.Range)
			return nil
		})
	})
}

func describe(d packdir.Difference, source string) string {
	var clauses []string
	if d.Lacked > 0 {
		clauses = append(clauses, fmt.Sprintf("lack %s that %s has", announcements(d.Lacked), source))
	}
	if d.Doubtful {
		clauses[0] += " (unverified, so perhaps of a failed transaction)"
	}
	if d.Extra > 0 {
		clauses = append(clauses, fmt.Sprintf("have %s that %s lacks", announcements(d.Extra), source))
	}
	return "the packs " + strings.Join(clauses, ", and ")
}

func announcements(count int) string {
	if count == 1 {
		return "1 announcement"
	}
	return fmt.Sprintf("%d announcements", count)
}

// sample picks so many ledgers at random, or all for zero. They come in about a
// hundred runs, since a source gives a run for the price of one request.
func sample(set packdir.Ranges, count uint32, below func(uint32) uint32) packdir.Ranges {
	const runs = 100
	total := set.Len()
	if count == 0 || count >= total {
		return set
	}
	size, taken := (count+runs-1)/runs, map[uint32]bool{}
	var picked []packdir.Range
	for count > 0 {
		skip := below((total+size-1)/size) * size
		if taken[skip] {
			continue
		}
		taken[skip] = true
		left := min(size, count, total-skip)
		count -= left
		for _, r := range set {
			length := r.To - r.From + 1
			if skip < length && left > 0 {
				n := min(left, length-skip)
				picked, left = append(picked, packdir.Range{From: r.From + skip, To: r.From + skip + n - 1}), left-n
			}
			skip -= min(skip, length)
		}
	}
	return packdir.SetOf(picked...)
}
