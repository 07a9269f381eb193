package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stellar/go-stellar-sdk/strkey"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
)

// Index reads RPC or a lake, with no keys, and writes packs into a folder. It
// fetches only the ledgers of the range that the folder lacks. With no start it
// goes on from the folder's end, or for a new folder from the oldest ledger that RPC retains.
//
// However it ends, the folder can be scanned, and a later call carries on from it.
// It ignores o.Keys, o.Tags, o.Checkpoint and o.OnCheckpoint, and cannot read packs.
// In its progress, SkippedLedgers counts the ledgers between gaps, which the folder had already.
func (s *Scanner) Index(ctx context.Context, dir string, o Options) error {
	o.Keys, o.Tags, o.Checkpoint, o.OnCheckpoint = nil, "", "", nil
	existing, err := readOutput(dir)
	if err != nil {
		return err
	}
	wanted, err := checkIndexOptions(o, existing.End() != 0)
	if err != nil {
		return err
	}
	folder, err := openOutput(dir, existing, wanted)
	if err != nil {
		return err
	}
	defer folder.Close()
	x := &indexer{scanner: s, options: o, dir: dir, folder: folder, timers: newTimers()}
	if err := x.index(ctx); err != nil {
		return folderError(err)
	}
	folder.Sweep()
	return nil
}

// checkIndexOptions has the core check the options before the folder is touched.
// It returns the contracts that they name, and the network if they name one.
func checkIndexOptions(o Options, canResume bool) (*packdir.Manifest, error) {
	if canResume && o.FromLedger == 0 && o.FromTime.IsZero() {
		o.FromLedger = 1
	}
	s, err := newSetup(&o, nil)
	if err != nil {
		return nil, err
	}
	s.Mode = "index"
	encoded, _ := json.Marshal(s.settings)
	core, _ := engine.Native{}.Instantiate(inert{})
	defer core.Close()
	if _, err := core.Call("scan_start", 0, encoded); err != nil {
		return nil, coreError(err)
	}
	wanted := &packdir.Manifest{Network: s.Passphrase}
	for _, key := range contractKeys(s.Contracts) {
		wanted.Contracts = append(wanted.Contracts, strkey.MustEncode(strkey.VersionByteContract, key[:]))
	}
	return wanted, nil
}

// inert is the imports of a scan that is started only to have its settings checked.
type inert struct{ offline }

func (inert) Fetch(_, _, _ uint32, _ []byte) {}
func (inert) SetTimer(uint32)                {}
func (inert) Deliver(uint32, []byte)         {}
func (inert) Now() int64                     { return time.Now().UnixMilli() }

// indexer is one call of Index. It makes a pass of the core over each gap in the folder.
type indexer struct {
	scanner *Scanner
	options Options
	dir     string
	folder  *packdir.Folder
	timers  *timers
	times   closeTimes
	// done sums the passes that are over, and holds the range of the whole call.
	done Progress
}

func (x *indexer) index(ctx context.Context) error {
	o := &x.options
	slides := o.FromLedger == 0 && o.FromTime.IsZero()
	wanted, err := x.resolveRange(ctx)
	if err != nil {
		return err
	}
	for attempt := 0; ; attempt++ {
		err := x.fill(ctx, wanted)
		// With no start and nothing written, a window that has moved on leaves no gap.
		// One that moves faster than a reply arrives is caught by aiming further ahead each time.
		const maxAttempts = 12
		failure, _ := errors.AsType[*Error](err)
		if !slides || x.folder.End() != 0 || failure == nil || failure.Code != ErrNotRetained || attempt == maxAttempts {
			return err
		}
		if wanted.From = failure.OldestLedger + 1<<attempt - 1; wanted.From > wanted.To {
			return err
		}
	}
}

// fill indexes what the folder lacks of a range. One that ends at packdir.MaxLedger has no end.
func (x *indexer) fill(ctx context.Context, wanted packdir.Range) error {
	gaps := x.folder.Lacks(wanted)
	if len(gaps) == 0 {
		if err := x.scanner.usable(ctx); err != nil {
			return err
		}
		x.report(Progress{FromLedger: wanted.To + 1, ToLedger: wanted.To, CompleteLedger: wanted.To})
		return nil
	}
	x.done = Progress{FromLedger: gaps[0].From, ToLedger: gaps[len(gaps)-1].To}
	if x.done.ToLedger == packdir.MaxLedger {
		x.done.ToLedger = gaps[len(gaps)-1].From - 1
	}
	for i, gap := range gaps {
		if i > 0 {
			had := int64(gap.From-gaps[i-1].To) - 1
			x.done.Ledgers, x.done.SkippedLedgers = x.done.Ledgers+had, x.done.SkippedLedgers+had
		}
		if err := x.fillGap(ctx, gap, x.options.Follow && gap.To == wanted.To); err != nil {
			return err
		}
	}
	return nil
}

// usable returns what would keep a scan from starting.
func (s *Scanner) usable(ctx context.Context) error {
	t, err := s.newTask(ctx)
	if err == nil {
		t.end()
	}
	return err
}

func (x *indexer) fillGap(ctx context.Context, gap packdir.Range, follow bool) error {
	o := x.options
	o.FromLedger, o.ToLedger, o.FromTime, o.ToTime, o.Follow = gap.From, gap.To, time.Time{}, time.Time{}, follow
	if gap.To == packdir.MaxLedger {
		o.ToLedger = 0
	}
	p := newPass(x, gap.From)
	err := x.run(ctx, o, p.takeAnnouncement, p.takeProgress)
	// What was not saved matters more than why the pass ended.
	err = cmp.Or(p.save(), err)
	x.done = x.sum(p.progress)
	return err
}

// indexProgress is a progress delivery in the core's mode "index".
type indexProgress struct {
	Progress
	Passphrase string         `json:"passphrase"`
	Times      []packdir.Mark `json:"times"`
}

// run runs the core once, against the network and the chain that the folder is for.
func (x *indexer) run(ctx context.Context, o Options, onAnnouncement func([]byte) error, onProgress func(*indexProgress) error) (err error) {
	c := &consumer{options: &o, timers: x.timers, onItem: onAnnouncement}
	c.onProgress = func(data []byte) error {
		var p indexProgress
		if err := json.Unmarshal(data, &p); err != nil {
			return coreError(err)
		}
		if p.FromLedger == 0 { // it failed before it began, perhaps for being on another chain
			return nil
		}
		x.folder.Network = p.Passphrase
		x.times.addFromCore(p.Times)
		return onProgress(&p)
	}
	if o.OnWarning != nil {
		o.OnWarning = x.warn
	}
	if c.setup, err = newSetup(&o, x.observe); err != nil {
		return err
	}
	s := &c.setup.settings
	s.Mode, s.Passphrase = "index", x.folder.Network
	if n := len(x.folder.Times); n > 0 {
		s.MarkLedger, s.MarkTime = x.folder.Times[n-1].Ledger, x.folder.Times[n-1].Time
	}
	// After a cursor, it is no error that nothing is new. The start then only tells a lake where to look for its end.
	if end := x.folder.End(); end != 0 && o.FromLedger == end+1 && o.ToLedger == 0 {
		s.After, s.FromLedger = fmt.Sprintf("%019d-%d", uint64(end+1)<<32-1, ^uint32(0)), end
	}
	err = c.run(ctx, x.scanner)
	if failure, ok := errors.AsType[*Error](err); ok && failure.Code == ErrChainReset {
		cause, _, _ := strings.Cut(failure.Message, ". If the network was reset")
		failure.Message = cause + resetRemedy
	} else if ok && failure.Code == ErrWrongNetwork && x.folder.Version != 0 {
		failure.Message = "folder " + x.dir + " holds packs of one network, and " + failure.Message + ", or another folder"
	}
	return err
}

// warn drops the doubt about a stretch with no announcement, once the folder shows that the contract has some.
func (x *indexer) warn(message string) {
	if !strings.Contains(message, "no announcement at all") || !x.folder.HasAnnouncements() {
		x.options.OnWarning(message)
	}
}

// sum adds a pass's progress to that of the earlier ones.
func (x *indexer) sum(p Progress) Progress {
	d := x.done
	p.FromLedger, p.ToLedger, p.PeakQueueDepth = d.FromLedger, max(p.ToLedger, d.ToLedger), max(p.PeakQueueDepth, d.PeakQueueDepth)
	p.Ledgers, p.SkippedLedgers = p.Ledgers+d.Ledgers, p.SkippedLedgers+d.SkippedLedgers
	p.Announcements, p.Malformed, p.UnknownScheme = p.Announcements+d.Announcements, p.Malformed+d.Malformed, p.UnknownScheme+d.UnknownScheme
	p.Requests, p.Retries, p.Bytes = p.Requests+d.Requests, p.Retries+d.Retries, p.Bytes+d.Bytes
	return p
}

func (x *indexer) report(p Progress) {
	if x.options.OnProgress != nil {
		x.options.OnProgress(x.timers.complete(p))
	}
}

func (x *indexer) contractNumber(contract string) uint32 {
	return uint32(slices.Index(x.folder.Contracts, contract))
}
