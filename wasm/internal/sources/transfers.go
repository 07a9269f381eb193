package sources

import (
	"cmp"

	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
)

// TransferIndex is a folder of transfers, with an owner of its own. It is never asked for announcements, and no other source is asked for transfers.
// Each of its pages has a file of rows as its Digests.
type TransferIndex struct {
	*Owner
	member *health.Member

	// windows counts the manifests that have been seen, and end is the last ledger of the latest.
	windows int
	end     uint32
	// idlePolls counts the manifests in a row that brought no ledger. pollAt is when the next may be asked for.
	idlePolls int
	pollAt    int64
}

// NewTransferIndex returns the index that the host lists at a position.
func (o *Owner) NewTransferIndex(listed Listed, position int) *TransferIndex {
	own := New(Config{
		Sources:       []Listed{listed},
		FirstPosition: position,
		Client:        o.caller.Client,
		Clock:         o.clock,
		Secrets:       o.caller.Secrets,
		Order:         span.OldestFirst,
		Follows:       true,
	})
	return &TransferIndex{Owner: own, member: own.roster[0]}
}

// Label names the index in messages.
func (x *TransferIndex) Label() string { return x.member.Label }

// Manifest returns the index's latest, or nil while that cannot be used.
func (x *TransferIndex) Manifest() *packformat.Manifest {
	if !x.member.Readable() {
		return nil
	}
	return x.member.Facts().Manifest
}

// Expect tells the index which chain it must be of.
func (x *TransferIndex) Expect(stored chain.Stored) {
	x.caller.Fatal = cmp.Or(x.caller.Fatal, x.Recall(stored))
}

// Fatal returns why the index can never be used, or nil.
func (x *TransferIndex) Fatal() *fault.Error {
	if fatal := x.caller.Fatal; fatal == nil || fatal.Code != fault.ChainReset {
		return fatal
	}
	return &fault.Error{Code: fault.WrongNetwork, Source: x.Label(),
		Message: x.Label() + " holds the transfers of another chain, as from before a reset. Use an index of the chain that the other sources are on"}
}

// Outage is set while the index has been failing for OutageAfter, or is sure to.
func (x *TransferIndex) Outage() health.Outage {
	return lastingOutage(x.clock.Now(), x.status.Outage, x.roster.OutageOf(health.Any))
}

// PollFor asks for the manifest now and then, while the index lacks a ledger that has closed.
// It asks soon while the index is keeping up, and ever less often while that stands still.
func (x *TransferIndex) PollFor(ledger uint32) {
	const shortestPause, longestPause, nearLedgers = 400, 15_000, 5
	manifest := x.Manifest()
	if manifest == nil {
		return
	}
	if windows := x.member.Facts().Windows; windows != x.windows {
		x.idlePolls++
		if manifest.End() != x.end {
			x.idlePolls = 0
		}
		x.windows = windows
		x.end = manifest.End()
		lag := min(max(ledger, x.end)-x.end, nearLedgers)
		x.pollAt = x.clock.Now() + min(shortestPause*(int64(lag)+int64(x.idlePolls)), longestPause)
	}
	if ledger > x.end && x.clock.Await(x.pollAt) {
		x.asker.AskWindow(x.member)
	}
}
