package ownindex

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/transferformat"
)

// originKey is a note in the inbox. Its value is a ledger, or else the time of an unplaced origin, as in RFC 3339.
const originKey = "n/index-from"

// Origin is where an inbox's index first began. It is kept in the inbox, so it outlasts a killed run and a lost index.
// Nothing from before it is handed over unless the user asks, since a shop may have credited that by other means.
type Origin struct {
	store host.Store
	// ledger is zero until it is known. Meanwhile askedAt is when --from now was given, if it was.
	ledger  uint32
	askedAt time.Time
}

// ReadOrigin returns that of an inbox, which may be unset.
func ReadOrigin(ctx context.Context, store host.Store) (*Origin, error) {
	records, err := store.Read(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read the inbox: %w", err)
	}
	// At most one of these parses, and the other gives zero.
	ledger, _ := strconv.ParseUint(records[originKey], 10, 32)
	askedAt, _ := time.Parse(time.RFC3339, records[originKey])
	return &Origin{store: store, ledger: uint32(ledger), askedAt: askedAt}, nil
}

// IsSet reports whether any run has said where to begin.
func (o *Origin) IsSet() bool { return o.ledger != 0 || !o.askedAt.IsZero() }

// SetNow sets it to where the inbox's last run stopped. For an inbox that has had none, Place must follow.
func (o *Origin) SetNow(ctx context.Context, before *host.Snapshot) error {
	if before.Tip.Ledger != 0 {
		return o.lowerTo(ctx, before.Tip.Ledger+1)
	}
	o.askedAt = time.Now()
	return o.write(ctx, o.askedAt.UTC().Format(time.RFC3339))
}

// Place gives an origin that is only a time its ledger: where the keys begin, of those that start now.
// A key with an older start of its own does not drag the index back by more than an hour. If the keys have covered nothing, they begin after the tip.
func (o *Origin) Place(ctx context.Context, placed *host.Snapshot, tip uint32) error {
	if o.ledger != 0 || o.askedAt.IsZero() {
		return nil
	}
	// Only the time that has passed counts, so a clock that is wrong does no harm.
	const quickestLedger = 4 * time.Second
	ledger := before(tip, uint32(max(time.Since(o.askedAt), 0)/quickestLedger))
	if placed.Tip.Ledger != 0 {
		ledger = before(ledger, transferformat.Hour)
	}
	for _, recipient := range placed.Recipients {
		if len(recipient.Covered) > 0 {
			ledger = max(ledger, recipient.Covered[0][0])
		}
	}
	return o.lowerTo(ctx, ledger)
}

// before returns the ledger that is so many before another, or the very first.
func before(ledger, count uint32) uint32 { return max(ledger, count+1) - count }

func (o *Origin) lowerTo(ctx context.Context, ledger uint32) error {
	if ledger == 0 || o.ledger != 0 && o.ledger <= ledger {
		return nil
	}
	o.ledger = ledger
	return o.write(ctx, fmt.Sprint(ledger))
}

func (o *Origin) write(ctx context.Context, note string) error {
	if err := o.store.Write(ctx, []host.Change{{Key: originKey, Value: note}}); err != nil {
		return fmt.Errorf("cannot write to the inbox: %w", err)
	}
	return nil
}

// Starts returns those to try for a new index, in order. The inbox has read an earlier one up to ledger known, if that is not zero.
func (o *Origin) Starts(given Start, known uint32) (starts []Start) {
	if given != (Start{}) {
		starts = append(starts, given)
	}
	switch {
	case known != 0:
		// The earlier index remembered a week of funding, for addresses that may yet be announced.
		starts = append(starts, Start{Ledger: max(o.ledger, before(known, transferformat.Week))}, Start{Earliest: true})
	case len(starts) == 0:
		starts = append(starts, Start{Ledger: o.ledger})
	}
	return starts
}
