package simulation

import (
	"fmt"
	"strings"
	"testing"
)

// A node's window is one reply's word. It must not shorten a range, or end a follow.

// keeping answers as a node that has dropped the ledgers before one.
func (s *schedule) keeping(from uint32, c *call) reply {
	short := *s.node()
	short.trimmedBelow = from
	return short.honest(s.network, s.now, c)
}

// answerUntil has every request answered otherwise until a time.
func (s *schedule) answerUntil(end int64, with func(c *call) reply) {
	s.script = func(_ *process, c *call, honest reply) (reply, int64, int64) {
		if s.now < end {
			return with(c), 50, 0
		}
		return honest, 50, 0
	}
}

func TestAStaleFirstReplyDoesNotShortenAScan(t *testing.T) {
	t.Run("to the tip", func(t *testing.T) {
		s := rpcScenario(t, week, 500)
		s.fallBehind(2*day, 40)
		s.require(s.succeed().progress.ToLedger == s.chain.latest, "it ended short")
	})
	t.Run("to a date", func(t *testing.T) {
		s := rpcScenario(t, week, 500)
		s.settings["toTime"] = s.chain.closeTime(s.chain.latest - day)
		s.fallBehind(2*day, 90)
		past := s.succeed().progress.ToLedger - (s.chain.latest - day)
		s.require(past < 500, "it ended %d ledgers after its date", past)
	})
}

func TestASlowClockDoesNotLetANodeThatIsBehindShortenAScan(t *testing.T) {
	s := rpcScenario(t, week, 50)
	s.chain.bornAfter = 3600
	r := s.start().untilTime(60)
	s.fallBehind(150, s.now+2*second)
	s.require(r.succeed().progress.ToLedger == s.chain.latest, "it ended short")
}

func TestOneShortWindowDoesNotMoveAStartThatWasNotGiven(t *testing.T) {
	for method, lost := range map[string]uint32{"getHealth": 6 * day, "getEvents": 100} {
		t.Run(method, func(t *testing.T) {
			s := rpcScenario(t, week, 50)
			delete(s.settings, "fromLedger")
			s.answerOnce(method, func(c *call, _ reply) reply { return s.keeping(firstLedger+lost, c) })
			s.require(s.succeed().progress.FromLedger == firstLedger, "the start moved")
		})
	}
}

func TestOlderLedgersThatShowTooLateFailAScan(t *testing.T) {
	s := rpcScenario(t, week, 5)
	delete(s.settings, "fromLedger")
	s.setConcurrency(1)
	s.answerUntil(250, func(c *call) reply { return s.keeping(firstLedger+2*day, c) })
	r := s.failWith("missing_ledgers")
	s.require(len(r.taken) > 0 && strings.Contains(r.ended.Message, "ledgers 1000 to 35559"), "%+v", r.ended)
}

func TestAStartSlidesByTenMinutesAndNoFurther(t *testing.T) {
	trimmedBy := func(lost uint32) *schedule {
		s := rpcScenario(t, week, 50)
		delete(s.settings, "fromLedger")
		s.answerOnce("getHealth", func(_ *call, honest reply) reply {
			s.node().trimmedBelow = firstLedger + lost
			return honest
		})
		return s
	}
	r := trimmedBy(120).succeed()
	r.require(r.progress.FromLedger == firstLedger+120, "it started at %d", r.progress.FromLedger)
	trimmedBy(121).failWith("not_retained")
}

func TestAFollowOutlastsAWindowThatIsShortForTwoSeconds(t *testing.T) {
	s := rpcScenario(t, week, 500)
	s.chain.ledgerTime, s.settings["follow"] = 5000, true
	s.answerUntil(2*second, func(c *call) reply { return s.keeping(s.chain.latest-day, c) })
	s.start().keepsUp(15 * second)
}

func TestOneFalseOldestLedgerIsNoReset(t *testing.T) {
	lie := func(_ *call, honest reply) reply {
		honest.body = strings.Replace(honest.body, `"oldestLedger":1000,`, `"oldestLedger":1050,`, 1)
		return honest
	}
	for _, concurrency := range []int{1, 8} {
		t.Run(fmt.Sprint(concurrency, " at a time"), func(t *testing.T) {
			wallet := inboxScenario(t, 1000, 1)
			wallet.setConcurrency(concurrency)
			wallet.answerOnce("getHealth", lie)
			w := wallet.open()
			w.add(0, start{ledger: 1020})
			w.reaches("synced", 10*second)
			w.stays("synced", 20*second)

			s := rpcScenario(t, 1000, 1)
			s.chain.ledgerTime, s.settings["follow"], s.settings["fromLedger"] = 5000, true, uint32(1020)
			s.setConcurrency(concurrency)
			s.answerOnce("getHealth", lie)
			s.start().keepsUp(21 * second)
		})
	}
}

func TestAnInboxOutlastsThreeSecondsOfAnotherChain(t *testing.T) {
	for _, network := range []string{"", "other"} {
		s := inboxScenario(t, 100, 1)
		w, _ := s.syncedInbox()
		other := *s.chain
		other.bornAfter = 86_400
		impostor := newNode(&other)
		impostor.otherNetwork = network
		s.answerUntil(s.now+3*second, func(c *call) reply { return impostor.honest(s.network, s.now, c) })
		s.pass(20 * second)
		w.stays("synced", second)
	}
}

func TestASpareThatComesUpOnAnotherNetworkIsLeftOut(t *testing.T) {
	s := inboxScenario(t, 100, 1)
	misrouted := newNode(s.chain)
	misrouted.otherNetwork = "other"
	spare := s.add(misrouted)
	spare.upAt, spare.whileDown = 10*second, reply{status: 502}
	w, _ := s.syncedInbox()
	w.stays("synced", 60*second)
	s.require(strings.Contains(w.warning("source_skipped").Message, `"other"`), "%+v", w.summary)
}

func TestAFirstRefusalDoesNotEndAFollowThatHasAnotherSource(t *testing.T) {
	s := rpcScenario(t, 1000, 10)
	s.add(newPacksHost(s.wholeFolder(40)))
	s.chain.ledgerTime, s.settings["follow"] = 5000, true
	s.servers[0].upAt, s.servers[0].whileDown = second, reply{status: 404}
	s.start().keepsUp(15 * second)
}

func TestOneWindowThatIsADayAheadDoesNotMoveTheStart(t *testing.T) {
	s := rpcScenario(t, week, 50)
	s.chain.ledgerTime = 5000
	delete(s.settings, "fromLedger")
	s.answerOnce("getEvents", func(c *call, _ reply) reply {
		shifted := *s.chain
		shifted.oldest += day
		shifted.latest += day
		return newNode(&shifted).honest(s.network, s.now, c)
	})
	r := s.start().untilEnd()
	r.require(r.progress.FromLedger == firstLedger, "it went on from ledger %d", r.progress.FromLedger)
}

func TestANodeThatAnswersLateWithOlderLedgersIsNotIgnored(t *testing.T) {
	s := rpcScenario(t, week, 50)
	delete(s.settings, "fromLedger")
	s.servers[0].upAt, s.servers[0].whileDown = second, reply{status: 502}
	short := newNode(s.chain)
	short.trimmedBelow = firstLedger + 6*day
	s.add(short).eventsDelay = 3 * second
	s.require(s.succeed().progress.FromLedger == firstLedger, "it began late")
}

// catchingUp is a follow that takes half a minute to reach the tip.
func catchingUp(t *testing.T) *schedule {
	s := rpcScenario(t, 4*week, 500)
	s.chain.ledgerTime, s.settings["follow"] = 5000, true
	s.setConcurrency(1)
	return s
}

func TestAFollowOutlastsASecondShortWindow(t *testing.T) {
	s := catchingUp(t)
	s.script = func(_ *process, c *call, honest reply) (reply, int64, int64) {
		if s.now > second && s.now < 2500 || s.now > 15*second && s.now < 16_500 {
			return s.keeping(s.chain.latest-day, c), 50, 0
		}
		return honest, 500, 0
	}
	s.start().keepsUp(90 * second)
}

func TestAFollowOutlastsOneWindowThatIsTooLong(t *testing.T) {
	for _, falseReply := range []int{3, 8} {
		s := catchingUp(t)
		delete(s.settings, "fromLedger")
		replies := 0
		s.script = func(_ *process, c *call, honest reply) (reply, int64, int64) {
			if replies++; replies == falseReply {
				longer := *s.chain
				longer.oldest -= 500
				honest = newNode(&longer).honest(s.network, s.now, c)
			}
			return honest, 500, 0
		}
		s.start().keepsUp(90 * second)
	}
}

func TestAFollowFromADateOutlastsAShortWindow(t *testing.T) {
	s := rpcScenario(t, week, 500)
	s.chain.ledgerTime, s.settings["follow"], s.settings["fromTime"] = 5000, true, s.chain.closeTime(firstLedger+day)
	delete(s.settings, "fromLedger")
	s.answerUntil(2*second, func(c *call) reply { return s.keeping(s.chain.latest-day, c) })
	s.start().keepsUp(15 * second)
}

func TestAnInboxOutlastsAnotherChainThatComesAfterAnOutage(t *testing.T) {
	s := inboxScenario(t, 100, 1)
	w, _ := s.syncedInbox()
	other := *s.chain
	other.bornAfter = 86_400
	s.answerUntil(s.now+10*second, func(*call) reply { return reply{status: 502} })
	s.pass(10 * second)
	s.answerUntil(s.now+4*second, func(c *call) reply { return newNode(&other).honest(s.network, s.now, c) })
	w.reaches("synced", 20*second)
}

func TestADisputeWithANodeThatCannotBeAskedHoldsUpNothing(t *testing.T) {
	s := rpcScenario(t, week, 500)
	s.add(newNode(s.chain))
	other := *s.chain
	other.bornAfter = 86_400
	pages := 0
	s.script = func(_ *process, c *call, honest reply) (reply, int64, int64) {
		if c.Method == "getEvents" {
			switch pages++; pages {
			case 1:
				return newNode(&other).honest(s.network, s.now, c), 50, 0
			case 2:
				return reply{status: 429, retryAfter: "3600"}, 60, 0
			}
		}
		return honest, 70, 0
	}
	s.succeed().within(10 * second)
}
