package simulation

import (
	"strings"
	"testing"
)

func TestAProxyThatCutsTheListAndKeepsTheCursor(t *testing.T) {
	s := rpcScenario(t, 20_000, 5)
	s.script = func(_ *process, _ *call, honest reply) (reply, int64, int64) {
		if events := strings.SplitAfter(honest.body, `"},`); len(events) > 100 {
			honest.body = strings.TrimSuffix(strings.Join(events[:100], ""), ",") + honest.body[strings.Index(honest.body, `],"cursor"`):]
		}
		return honest, 50, 0
	}
	s.succeed()
}

// halfLedgerScenario has a crowded ledger that files give unverified, and that RPC drops after one page of it.
func halfLedgerScenario(t *testing.T) *schedule {
	const crowded = firstLedger + 100
	s := rpcScenario(t, 300, 30)
	s.chain.crowd(crowded, 40)
	s.chain.undecodable = func(ledger uint32) bool { return ledger == crowded }
	s.node().pageLimit, s.node().dropsHalfway = 20, crowded
	return s
}

func TestTheLakeFinishesALedgerThatRPCDroppedHalfway(t *testing.T) {
	s := halfLedgerScenario(t)
	s.add(&lake{chain: s.chain, ledgersPerObject: 1})
	s.succeed()
	s.require(s.node().trimmedBelow != 0, "RPC was never asked for the crowded ledger")
}

// The first manifest ends before the crowded ledger, and names a pack that has since been replaced by a longer one.
func TestPacksFinishALedgerThatRPCDroppedHalfway(t *testing.T) {
	s := halfLedgerScenario(t)
	s.add(newPacksHost(s.wholeFolder(16_000)))
	stale := newFolder(s.chain, span{firstLedger, firstLedger + 50}, 16_000).manifest
	s.script = func(_ *process, c *call, honest reply) (reply, int64, int64) {
		switch {
		case c.path == manifestName && stale != "":
			honest.body, stale = stale, ""
		case honest.status == 404:
			return honest, 300, 0
		case strings.Contains(honest.body, `"error"`) && s.node().trimmedBelow != 0:
			return honest, second, 0
		}
		return honest, 50, 0
	}
	s.succeed()
}

func TestATrimBetweenTheWindowAndTheEvents(t *testing.T) {
	racing := func(t *testing.T) *schedule {
		s := rpcScenario(t, 100, 1)
		s.node().trimRaces = 1
		return s
	}
	t.Run("fails a scan that needs those ledgers", func(t *testing.T) {
		racing(t).failWith("not_retained").judge()
	})
	t.Run("moves the start of a scan that has none", func(t *testing.T) {
		s := racing(t)
		delete(s.settings, "fromLedger")
		s.succeed()
	})
	t.Run("is made good by a lake", func(t *testing.T) {
		s := racing(t)
		s.add(&lake{chain: s.chain, ledgersPerObject: 1})
		s.succeed()
	})
	t.Run("is made good by another node", func(t *testing.T) {
		s := racing(t)
		s.add(newNode(s.chain))
		s.succeed()
	})
}
