package inboxcmd

import (
	"context"
	"fmt"
	"strconv"

	"github.com/stealthscan/stealthscan/host"
)

// bookmarkKey has the prefix that an inbox leaves to its host.
const bookmarkKey = "n/keys-checked"

// bookmark is a store that also remembers up to which ledger the key files were known to hold no other key.
// A run may go past an edit that it never takes in: the file is invalid, or the run ends a moment later.
// The next run then starts the new keys from this ledger, and not from where that run stopped.
type bookmark struct {
	host.Store
	// ledger is the stored one, once the store has been read. It is zero if there is none.
	ledger uint32
}

// Read implements host.Store.
func (b *bookmark) Read(ctx context.Context) (map[string]string, error) {
	records, err := b.Store.Read(ctx)
	// A record that is absent or unreadable gives zero, and the inbox's own rule then holds.
	ledger, _ := strconv.ParseUint(records[bookmarkKey], 10, 32)
	b.ledger = uint32(ledger)
	return records, err
}

// isFarBehind reports whether the bookmark is worth a write in the middle of a run. An old one only costs a little reading.
func (b *bookmark) isFarBehind(ledger uint32) bool {
	const tenMinutes = 120
	return ledger > b.ledger+tenMinutes
}

func (b *bookmark) moveTo(ctx context.Context, ledger uint32) error {
	if ledger <= b.ledger {
		return nil
	}
	if err := b.Write(ctx, []host.Change{{Key: bookmarkKey, Value: fmt.Sprint(ledger)}}); err != nil {
		return fmt.Errorf("cannot write to the inbox: %w", err)
	}
	b.ledger = ledger
	return nil
}
