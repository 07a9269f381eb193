package simulation

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/wire"
)

// These scenarios are about what an inbox believes before all its sources have spoken.

// addKept adds person 0 with options that were made earlier, and returns the refusal.
func (w *writer) addKept(options map[string]any) report {
	w.tell("add_keys", 0, encodeKeys(people[0]))
	m := &member{account: w.account(0), payments: map[string]*shownPayment{}}
	m.starts, w.members[0] = append(m.starts, start{}), m
	options["recipients"] = []any{map[string]int{"number": 0}}
	input, _ := json.Marshal(options)
	return w.ask("inbox_add", input, func(*report) {})
}

func TestACheckpointFromBeforeAResetIsNeverBelieved(t *testing.T) {
	afterReset := func(t *testing.T) (*inboxSchedule, map[string]any) {
		s := inboxScenario(t, 1000, 100)
		options := s.addition(s.store.accountFor(0, s.store.has), start{scanned: span{firstLedger, firstLedger + 500}})
		s.reset(9000) // the new chain has passed the checkpoint's ledgers
		return s, options
	}
	t.Run("once a source has answered", func(t *testing.T) {
		s, options := afterReset(t)
		w := s.open()
		s.pass(second)
		refusal := w.addKept(options)
		s.require(refusal.Code == "chain_reset", "%+v", refusal)
	})
	t.Run("though it was stored before any had", func(t *testing.T) {
		s, options := afterReset(t)
		w := s.open()
		w.addKept(options)
		w.reaches("failed", second)
		w.closeSoon()
		s.open().reaches("failed", second)
	})
}

func TestACheckpointMayBeFarPastATipFromBeforeASleep(t *testing.T) {
	for _, noTimes := range []bool{false, true} {
		s := inboxScenario(t, 100, 10)
		if noTimes { // an event would give one
			s.node().noTimes, s.node().archive, s.chain.events = true, true, nil
		}
		w := s.open()
		w.add(1, start{})
		w.reaches("synced", second)
		s.sleep(1000)
		w.add(0, start{scanned: span{firstLedger, s.latest()}})
		w.add(2, start{scanned: span{firstLedger, s.latest() - 100}})
		outcome := w.await()
		s.within(5*second, "the wait's end", func() bool { return outcome.over })
		s.require(outcome.failure == nil, "%+v", outcome.failure)
	}
}

func TestMatchesThatAreKeptAreNotOwedThoughTheInboxHadFoundThem(t *testing.T) {
	s := inboxScenario(t, 100, 10)
	s.add(newPacksHost(s.wholeFolder(100))) // kept matches have no close time, and nor have these
	s.settings["handover"], s.handlerFaultRate = true, 1
	w := s.open()
	w.add(0, start{})
	w.reaches("synced", second)
	s.require(w.summary.Owed == 10, "%+v", w.summary)
	w.add(0, start{scanned: span{firstLedger, s.latest()}})
	s.within(second, "the end of the debt", func() bool { return w.summary.Owed == 0 })
}

func TestAStaleNodeThatAnswersFirstDoesNotSpeakForTheChain(t *testing.T) {
	for _, hasSynced := range []bool{false, true} {
		s := inboxScenario(t, 1000, 10)
		if hasSynced {
			s.syncOnce()
		}
		stale := *s.chain
		stale.latest, stale.ledgerTime = stale.latest-500, 0
		s.add(newNode(&stale))
		s.script = func(_ *process, _ *call, honest reply) (reply, int64, int64) {
			if strings.Contains(honest.body, `"latestLedger":1499,`) || strings.Contains(honest.body, "passphrase") {
				return honest, 10, 0
			}
			return honest, 900, 0
		}
		w := s.open()
		w.add(0, start{ledger: firstLedger + 490})
		outcome := w.await()
		s.within(10*second, "the wait's end", func() bool { return outcome.over })
		s.require(outcome.failure == nil, "%+v", outcome.failure)
	}
}

func TestThereIsNoProgressBeforeTheTipIsKnown(t *testing.T) {
	s := inboxScenario(t, 100, 1)
	s.servers[0].failForGood(0, silence)
	w := s.open()
	w.add(0, start{ledger: firstLedger})
	s.pass(second)
	s.require(w.summary.Progress == 0, "%+v", w.summary)
}

func TestSinceNowHasALedgerThatClosesBeforeTheTipIsKnown(t *testing.T) {
	s := inboxScenario(t, 100, 1)
	s.servers[0].upAt, s.servers[0].whileDown = 5*second, reply{status: 502}
	s.pass(4 * second)
	w, next := s.open(), s.latest()+1
	m := w.add(0, s.sinceNow())
	s.within(4*second, "the first payment after the call", func() bool { return m.paidIn(next) })
}

func TestASlowClocksNowDoesNotSwallowADate(t *testing.T) {
	for _, c := range []struct {
		pause   int64
		noTimes bool
	}{{0, false}, {second, false}, {0, true}, {second, true}} {
		s := inboxScenario(t, 1000, 1)
		s.node().noTimes, s.node().archive = c.noTimes, c.noTimes
		s.epoch -= 3600
		w := s.open()
		w.add(0, start{now: s.latest() + 1})
		s.pass(c.pause)
		m := w.add(0, start{time: s.chain.closeTime(firstLedger + 900)})
		w.reaches("synced", 5*second)
		s.require(m.paidIn(firstLedger+900), "it has %v", m.covered)
	}
}

func TestAnInboxIsOfflineWhileTheLakeThatMustPlaceADateFails(t *testing.T) {
	s := inboxScenario(t, 100, 10)
	s.add(&lake{chain: s.chain, ledgersPerObject: 32})
	broken := true
	s.script = func(_ *process, c *call, honest reply) (reply, int64, int64) {
		if broken && c.lake.Operation == wire.ReadTimes {
			return reply{failure: wire.Broken}, 50, 0
		}
		return honest, 50, 0
	}
	w := s.open()
	w.add(0, start{time: s.chain.closeTime(500)})
	w.reaches("offline", 10*second)
	broken = false
	w.reaches("synced", 30*second)
}

func TestAnInboxLooksForALakeWhereThePacksEnd(t *testing.T) {
	for _, found := range []bool{true, false} {
		s := withInbox(scenario(t, 200, 10))
		s.add(newPacksHost(newFolder(s.chain, span{firstLedger, firstLedger + 99}, 100)))
		s.add(&lake{chain: s.chain, ledgersPerObject: 1})
		s.script = func(_ *process, c *call, honest reply) (reply, int64, int64) {
			if c.lake.Operation == wire.FindNewest && (!found || c.lake.Ledger < firstLedger+100) {
				honest.body = string(new(wire.LakeResult).Encode())
			}
			return honest, 50, 0
		}
		w := s.open()
		w.openedOn = 0 // the judge would hold it to a tip that it cannot know
		m := w.add(0, start{ledger: firstLedger})
		w.reaches("synced", 10*second)
		s.require(m.paidIn(firstLedger+190) == found && (w.warning("source_skipped") == nil) == found, "%v is covered, with %+v", m.covered, w.summary)
	}
}
