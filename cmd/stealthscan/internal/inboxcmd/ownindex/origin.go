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
	// It is unset while both are zero. After --from now it may have only askedAt, until Place gives it a ledger. That can only fall.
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

// Place gives an origin that is only a time its ledger: that of the time, or where the first key begins if that is up to an hour earlier.
func (o *Origin) Place(ctx context.Context, placed *host.Snapshot, tip uint32) error {
	if o.ledger != 0 || o.askedAt.IsZero() {
		return nil
	}
	// Only the time that has passed counts, so a clock that is wrong does no harm.
	const quickestLedger = 4 * time.Second
	asked := ledgersBefore(tip, uint32(max(time.Since(o.askedAt), 0)/quickestLedger))
	firstCovered := asked
	for _, recipient := range placed.Recipients {
		if len(recipient.Covered) > 0 {
			firstCovered = min(firstCovered, recipient.Covered[0][0])
		}
	}
	return o.lowerTo(ctx, max(firstCovered, ledgersBefore(asked, transferformat.Hour)))
}

// ledgersBefore returns the ledger that is so many before another, or the very first.
func ledgersBefore(ledger, count uint32) uint32 { return max(ledger, count+1) - count }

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

// resumption is where an index must begin to replace one that was read up to a ledger.
// That one remembered a week of funding, for addresses that may yet be announced.
func (o *Origin) resumption(readTo uint32) uint32 {
	return max(o.ledger, ledgersBefore(readTo, transferformat.Week))
}

// Starts returns those to try for a new index, in order. The inbox has read an earlier one, its own or another's, up to ledger readTo, unless that is zero.
func (o *Origin) Starts(given Start, readTo uint32) (starts []Start) {
	if given != (Start{}) {
		starts = append(starts, given)
	}
	switch {
	case readTo != 0:
		starts = append(starts, Start{Ledger: o.resumption(readTo)}, Start{Earliest: true})
	case len(starts) == 0:
		starts = append(starts, Start{Ledger: o.ledger})
	}
	return starts
}
