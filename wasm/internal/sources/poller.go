package sources

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
)

// poller asks the sources for the chain's tip. Its times are the core's, in milliseconds.
type poller struct {
	roster health.Roster
	asker  *health.Asker
	clock  *clock.Clock

	rhythm rhythm
	// tip is the one that it last saw, and movedAt when that last moved, or when polling last began.
	tip     uint32
	movedAt int64
	// pollAt is when the next poll is due. It is zero until polling has begun.
	pollAt int64
	// underWay is the poll that has yet to show a new ledger, or nil.
	underWay *poll
	// filesAt is when files may next be polled in place of a node that is down.
	filesAt int64
	// silence is the warning that no ledger has come for long, or nil. silences counts how often it has been renewed.
	silence  *fault.Warning
	silences int
}

type poll struct {
	beganAt int64
	fromTip uint32
}

// step takes in the tip, and polls if that is wanted and due.
func (p *poller) step(tip uint32, wanted bool) {
	now := p.clock.Now()
	if tip != p.tip || !wanted {
		p.movedAt = now
		p.silence = nil
		p.silences = 0
	}
	p.tip = tip
	if tip == 0 && p.roster.Best(health.Any) == nil || !wanted && p.pollAt == 0 {
		return
	}
	if p.pollAt == 0 {
		p.begin()
	}
	// A poll is over once it shows a new ledger, or the next is due.
	if last := p.underWay; last != nil && (tip > last.fromTip || now >= p.pollAt) {
		p.pollAt = p.rhythm.next(last.beganAt, max(tip, last.fromTip)-last.fromTip)
		p.underWay = nil
	}
	if wanted && p.clock.Await(p.pollAt) {
		p.pollAt = now + pollInterval
		p.underWay = &poll{beganAt: now, fromTip: tip}
		p.ask()
		p.noteSilence()
	}
}

func (p *poller) begin() {
	p.pollAt = p.clock.Now() + pollInterval
	p.rhythm = newRhythm(p.clock.Now())
	if live := p.roster.Live(); live != nil {
		p.rhythm.seed(live.Facts().Oldest, live.Facts().Latest, p.clock.Wall())
	}
}

// ask asks as few members as can show a new ledger. One that is behind is asked at its own pace.
func (p *poller) ask() {
	const (
		// After this long with no new ledger, the node may be the one that has stopped.
		quietChain = 8000
		// A manifest can be large, so files that only stand in for a node are not asked often.
		filesInterval = 15_000
	)
	now := p.clock.Now()
	best := p.roster.Live()
	if best != nil && best.State() == health.Usable && now-p.movedAt < quietChain {
		p.asker.AskWindow(best)
		return
	}
	asksFiles := p.roster.Find(health.IsLive) == nil
	if best == nil && now >= p.filesAt {
		asksFiles = true
		p.filesAt = now + filesInterval
	}
	for _, m := range p.roster {
		if m.Current() && (m.Traits().Live || asksFiles) {
			p.asker.AskWindow(m)
		}
	}
}

// noteSilence warns of a node that answers and has had no new ledger for a minute, and then ever less often.
func (p *poller) noteSilence() {
	const firstWarning = 60_000
	live := p.roster.Live()
	silentFor := p.clock.Now() - p.movedAt
	if live == nil || live.State() != health.Usable || silentFor < firstWarning<<p.silences {
		return
	}
	p.silences++
	p.silence = &fault.Warning{Code: fault.ChainSilent, Message: "no ledger after " + text.Int(p.tip) + " for " +
		text.Duration(silentFor) + ": the node or the network has stopped. Still waiting"}
}
