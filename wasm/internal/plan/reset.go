package plan

import (
	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

// A testnet reset keeps the passphrase and restarts the ledger numbers. It
// shows as close times that run backwards, or as a tip far below an earlier one.

const (
	// A node this far below a checkpoint, about ten minutes, is no longer just lagging.
	farBehind = 120
	// During a scan, one that is a day below the tip is taken for a new chain.
	dayOfLedgers = 17280

	resetRemedy = ". If the network was reset, the old chain's payments are gone: start afresh with a new checkpoint or state file"
)

// noteWindow takes in the ledgers that an RPC reply says its node has. It may abort the scan.
func (p *Planner) noteWindow(s *source, oldest, latest event.Mark) {
	if p.begun && s.latest.Ledger > latest.Ledger+dayOfLedgers {
		p.abort(fault.New(fault.ChainReset, "the latest ledger of "+s.Label+" fell from "+text.Int(s.latest.Ledger)+" to "+text.Int(latest.Ledger)+resetRemedy))
		return
	}
	// A server on the wrong network has other close times too, and gets its own error.
	if s.verified && (!p.noteMark(oldest) || !p.noteMark(latest)) {
		return
	}
	if oldest.Ledger != 0 && (oldest.Ledger != s.oldest.Ledger || oldest.Time != 0) {
		s.oldest = oldest
	}
	s.latest = latest
	if s.verified {
		p.rpcTip = max(p.rpcTip, latest.Ledger)
	}
}

// noteMark reports whether a close time fits the chain as the scan knows it.
func (p *Planner) noteMark(mark event.Mark) bool {
	if mark.Time == 0 {
		return true
	}
	for _, known := range [...]event.Mark{p.config.Mark, p.mark} {
		if known.Time != 0 && (reversed(mark, known) || reversed(known, mark)) {
			p.abort(fault.New(fault.ChainReset, "the chain has changed: ledger "+text.Int(known.Ledger)+" closed at "+text.Time(known.Time)+
				", but now ledger "+text.Int(mark.Ledger)+" is said to have closed at "+text.Time(mark.Time)+resetRemedy))
			return false
		}
	}
	if mark.Ledger > p.mark.Ledger {
		p.mark = mark
	}
	return true
}

func reversed(earlier, later event.Mark) bool {
	const slack = 60
	return earlier.Ledger <= later.Ledger && earlier.Time > later.Time+slack
}

// checkAgainstPast reports whether the RPC servers are on the chain that an earlier run saw.
func (p *Planner) checkAgainstPast() bool {
	for _, s := range p.sources {
		if s.Kind != RPC || !s.usable() {
			continue
		}
		if p.noteWindow(s, s.oldest, s.latest); p.failure != nil {
			return false
		}
	}
	resume := p.config.Resume
	if _, latest := p.extent(); resume != nil && p.rpcTip != 0 && latest+farBehind < resume.Complete {
		p.abort(fault.New(fault.ChainReset, "the checkpoint is at ledger "+text.Int(resume.Complete)+", but the latest ledger is "+text.Int(latest)+
			": the node is far behind, or the network was reset"+resetRemedy))
		return false
	}
	return true
}
