package simulation

import (
	"slices"
	"testing"
)

// Scenarios are short scripts for what random schedules do not judge: pace, load and bounds.

const (
	firstLedger = 1000
	day         = 17_280 // ledgers
	week        = 7 * day
	second      = 1000
)

// scriptedWorld starts at firstLedger, at default settings, and its servers answer honestly in 50 ms.
func scriptedWorld(t *testing.T, c *chain) *schedule {
	s := emptyWorld(1)
	s.setChain(c)
	s.settings["fromLedger"] = uint32(firstLedger)
	s.fail = func(why string) { t.Fatalf("at %d ms: %s", s.now, why) }
	s.answerIn(50)
	return s
}

// scenario has a payment every so many ledgers, and no source yet.
func scenario(t *testing.T, ledgers, every uint32) *schedule {
	c := &chain{oldest: firstLedger, latest: firstLedger + ledgers - 1}
	for ledger := c.oldest; ledger < c.latest+100; ledger += every {
		c.events = append(c.events, newPayment(ledger, 1))
	}
	return scriptedWorld(t, c)
}

func rpcScenario(t *testing.T, ledgers, every uint32) *schedule {
	s := scenario(t, ledgers, every)
	s.add(newNode(s.chain))
	return s
}

func (s *schedule) node() *rpcNode { return storesOf[*rpcNode](s)[0] }

func (s *schedule) wholeFolder(perPack int) *folder {
	return newFolder(s.chain, span{firstLedger, s.chain.latest}, perPack)
}

func (s *schedule) answerIn(ms int64) {
	s.script = func(_ *process, _ *call, honest reply) (reply, int64, int64) { return honest, ms, 0 }
}

func (s *schedule) succeed() *run { return s.start().succeed() }

func (r *run) succeed() *run {
	r.untilEnd()
	r.require(r.ended.Code == "", "the scan failed: %s: %s", r.ended.Code, r.ended.Message)
	r.judge()
	return r
}

func (s *schedule) failWith(codes ...string) *run {
	r := s.start().untilEnd()
	r.require(slices.Contains(codes, r.ended.Code), "the scan ended with %q after %d matches, and not with one of %q", r.ended.Code, len(r.taken), codes)
	return r
}

func (r *run) within(ms int64) *run {
	r.require(r.now <= ms, "the scan should have ended within %d ms. It made %d requests", ms, len(r.requests))
	return r
}

func (r *run) withWarning(code string) *run {
	r.require(slices.Contains(r.warnings, code), "the warnings %q lack %s", r.warnings, code)
	return r
}
