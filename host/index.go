package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/index"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
)

// Index reads RPC or a lake, with no keys, and writes packs into a folder. It
// fetches only the ledgers of the range that the folder lacks. With no start it
// goes on from the folder's end, or for a new folder from the oldest ledger that RPC retains.
//
// However it ends, the folder can be scanned, and a later call carries on from it.
// A ledger too large for a pack is left as a gap: Index warns, goes on, and ends with ErrMissingLedgers.
// It ignores o.Keys, o.Tags, o.Checkpoint and o.OnCheckpoint, and cannot read packs.
// In its progress, SkippedLedgers counts the ledgers between gaps, which the folder had already.
func (s *Scanner) Index(ctx context.Context, dir string, o Options) error {
	o.Keys, o.Tags, o.Checkpoint, o.OnCheckpoint = nil, "", "", nil
	existing, err := readOutput(dir)
	if err != nil {
		return err
	}
	c, err := newConsumer("index", &o)
	if err != nil {
		return err
	}
	// The options are checked before the folder is touched.
	c.setup.describeFolder(existing)
	contracts, err := checkSettings(&c.setup.settings)
	if err != nil {
		return err
	}
	folder, err := openOutput(dir, existing, &packdir.Manifest{Network: c.setup.Passphrase, Contracts: contracts})
	if err != nil {
		return err
	}
	defer folder.Close()
	c.setup.describeFolder(&folder.Manifest)

	sink := index.NewSink(folder, contracts)
	var leftOut *Error
	sink.LeftOut = func(ledger uint32, announcements int) {
		gap := &Error{Code: ErrMissingLedgers, MissingFrom: ledger, MissingTo: ledger, Message: fmt.Sprintf(
			"ledger %d is left out, since its %d announcements do not fit in a pack. Wallets must take it from RPC or a lake", ledger, announcements)}
		if leftOut = cmp.Or(leftOut, gap); o.OnWarning != nil {
			o.OnWarning(gap.Message)
		}
	}
	c.remedies, c.onItem = indexRemedies, sink.Take
	c.beforeProgress = func(p Progress) error { return sink.SaveIfDue(p.Following && p.CompleteLedger >= p.ToLedger) }
	// A stretch with no announcement is no cause for doubt once the folder shows that the contract has some.
	c.mutes = func(warning *report) bool { return warning.Code == noAnnouncements && folder.HasAnnouncements() }
	err = c.run(ctx, s)
	// What was not saved matters more than why the run ended.
	if err = cmp.Or(sink.Save(), err); err != nil {
		return folderError(err)
	}
	if folder.Sweep(); leftOut != nil {
		return leftOut
	}
	return nil
}

// describeFolder tells the core what a folder holds already.
func (s *settings) describeFolder(manifest *packdir.Manifest) {
	s.StoredNetwork, s.StoredTimes, s.StoredLedgers = manifest.Network, manifest.Times, manifest.Covered().Pairs()
}

// checkSettings has the core check some settings, and returns their contracts as it numbers them.
func checkSettings(s *settings) (contracts []string, err error) {
	encoded, _ := json.Marshal(s)
	core, _ := engine.Native{}.Instantiate(offline{})
	defer core.Close()
	reply, err := core.Call("check_settings", 0, encoded)
	if err != nil {
		return nil, coreError(err)
	}
	return strings.Split(string(reply), "\n"), nil
}
