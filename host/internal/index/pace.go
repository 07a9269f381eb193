package index

import (
	"time"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
)

// saveInterval is the most work that a kill can undo.
const saveInterval = 2 * time.Second

// Pace is when a run saves, and which short packs a save may join.
type Pace struct {
	// IsFollowing is set once the run has reached the tip. Until then, each save joins the short packs that this run has written.
	// After that, wallets may have every earlier pack, so a save joins only those that are small beside it.
	IsFollowing bool
	savedAt     time.Time
}

// NewPace returns the pace of a run that begins now.
func NewPace() Pace { return Pace{savedAt: time.Now()} }

// IsDue reports whether the last save was long ago.
func (p *Pace) IsDue() bool { return time.Since(p.savedAt) >= saveInterval }

// NoteSave says that the run has just saved.
func (p *Pace) NoteSave() { p.savedAt = time.Now() }

// SetJoinFrom prepares a folder for a save that begins at a ledger.
func (p *Pace) SetJoinFrom(folder *packdir.Directory, ledger uint32) {
	if isFirstSave := folder.JoinFrom == 0; isFirstSave || p.IsFollowing {
		folder.JoinFrom = ledger
	}
}
