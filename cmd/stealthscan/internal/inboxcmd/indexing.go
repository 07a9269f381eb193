package inboxcmd

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/inboxcmd/ownindex"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/mask/typed"
)

// nowKey is a note in the inbox of what --from now came to for its index, so that a run which is killed does not move that.
// Its value is a ledger, or nowUnplaced.
const (
	nowKey      = "n/index-from"
	nowUnplaced = "unplaced"
)

var errIndexNeedsStart = exit.BadInputf("the first sync with transfers needs --from. Amounts come from whole ledgers, and a day of those is " +
	"gigabytes on pubnet, so say where to begin: --from now for a new shop, or the date of its first payment")

// indexing is the running of a sync's own index.
type indexing struct {
	*ownindex.Index
	// ended is closed once the run is over. err is then its outcome.
	ended chan struct{}
	err   error
	stop  context.CancelFunc
}

// indexStarter works out where a sync's own index begins.
type indexStarter struct {
	store host.Store
	// from is the flag, and before what the inbox held at the start of this run.
	from   host.AddOptions
	before *host.Snapshot
	// placeKeys syncs the announcements alone, and returns what the inbox then holds.
	placeKeys func() (*host.Snapshot, error)
}

// startsOf returns the starts to try, in order. It clears the way for an index that is new.
func (s *indexStarter) startsOf(ctx context.Context, index *ownindex.Index) ([]ownindex.Start, error) {
	given := ownindex.Start{Ledger: s.from.SinceLedger, Time: s.from.SinceTime, Earliest: s.from.SinceEarliest}
	// An index beside an empty inbox is left over from another, which may be of another chain.
	if index.Exists() && len(s.before.Recipients) > 0 {
		return []ownindex.Start{given}, nil
	}
	records, err := s.store.Read(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read the inbox: %w", err)
	}
	note := records[nowKey]
	known := s.before.TransfersTip.Ledger
	isGiven := given != ownindex.Start{}
	if !isGiven && !s.from.SinceNow && note == "" && known == 0 {
		return nil, errIndexNeedsStart
	}
	if err := index.Reset(); err != nil {
		return nil, exit.BadInputf("cannot make the folder for the index beside the inbox: %w", err)
	}
	if !isGiven && note == "" && known == 0 {
		note = s.nowBefore()
		if err := s.write(ctx, note); err != nil {
			return nil, err
		}
	}
	placed, err := s.placeKeys()
	if err != nil {
		return nil, err
	}
	index.Watch(placed.Payments)
	now, _ := strconv.ParseUint(note, 10, 32) // An unplaced one gives zero.
	if !isGiven && note != "" && now == 0 {
		now = uint64(nowIn(placed))
		if err := s.write(ctx, fmt.Sprint(now)); err != nil {
			return nil, err
		}
	}

	var starts []ownindex.Start
	if isGiven || now != 0 {
		starts = append(starts, cmp.Or(given, ownindex.Start{Ledger: uint32(now)}))
	}
	// An index that was lost goes on from where the inbox is, or failing that with a gap.
	if known != 0 {
		starts = append(starts, ownindex.Start{Ledger: known}, ownindex.Start{Earliest: true})
	}
	return starts, nil
}

// nowBefore returns what now means before the keys have been placed. For an inbox that has run before, that is where it stopped.
func (s *indexStarter) nowBefore() string {
	if s.before.Tip.Ledger == 0 {
		return nowUnplaced
	}
	return fmt.Sprint(s.before.Tip.Ledger + 1)
}

// nowIn returns where the keys of a new inbox begin, of those that start now. A key with an older start of its own does not drag the index back.
func nowIn(placed *host.Snapshot) uint32 {
	const hour = 720
	now := max(placed.Tip.Ledger, hour+1) - hour
	for _, recipient := range placed.Recipients {
		if len(recipient.Covered) > 0 {
			now = max(now, recipient.Covered[0][0])
		}
	}
	return now
}

func (s *indexStarter) write(ctx context.Context, note string) error {
	if err := s.store.Write(ctx, []host.Change{{Key: nowKey, Value: note}}); err != nil {
		return fmt.Errorf("cannot write to the inbox: %w", err)
	}
	return nil
}

// startIndexing runs an index in the background. The caller must close it.
func startIndexing(ctx context.Context, scanner *host.Scanner, index *ownindex.Index, starts []ownindex.Start, follow bool) *indexing {
	ctx, stop := context.WithCancel(ctx)
	run := &indexing{Index: index, ended: make(chan struct{}), stop: stop}
	go func() {
		defer close(run.ended)
		run.err = index.Run(ctx, scanner, starts, follow)
	}()
	return run
}

// awaitFirstLedger returns once an inbox can read the index, or with why it never will.
func (run *indexing) awaitFirstLedger(con *console.Console) error {
	poll := time.NewTicker(20 * time.Millisecond)
	defer poll.Stop()
	for !run.Exists() {
		run.sayWarnings(con)
		if con.Interactive() {
			con.ShowStatus("Reading the first ledgers for transfers…")
		}
		select {
		case <-poll.C:
		case <-run.ended:
			if !run.Exists() {
				return cmp.Or(run.err, fmt.Errorf("the index has no ledger yet. Run it again in a moment"))
			}
		}
	}
	return nil
}

func (run *indexing) sayWarnings(con *console.Console) {
	for len(run.Warnings) > 0 {
		con.Say("warning: %s", typed.HideKeys(<-run.Warnings))
	}
}

// await returns the run's outcome once it is over.
func (run *indexing) await() error {
	<-run.ended
	return run.err
}

// failure returns nil while the run goes on.
func (run *indexing) failure() error {
	select {
	case <-run.ended:
		return run.err
	default:
		return nil
	}
}

// close stops the run, and waits until it has saved what it has read.
func (run *indexing) close() {
	run.stop()
	<-run.ended
}
