package event

import "github.com/stealthscan/stealthscan/internal/span"

// Part is the announcements of one reply. It can be matched while it grows, before it belongs to a page.
type Part struct {
	// Ledgers are those that it may hold.
	Ledgers span.Span
	Batch   *Batch
	// Whole is set once it has stopped growing. It may have been cut shorter at that moment.
	Whole bool
	// Work belongs to Parts.
	Work any
}

// Parts follows every part from its first announcement. It may replace the batch of one that is Whole.
type Parts interface {
	// Changed says that a part has more announcements, or is now Whole.
	Changed(*Part)
	// Discard says that a part has come to nothing.
	Discard(*Part)
}
