package simulation

import (
	"testing"
)

func TestAPageLimitInAProvidersOwnWords(t *testing.T) {
	for _, message := range []string{"maximum page size is 20", "the limit is too large"} {
		s := rpcScenario(t, 20_000, 200)
		s.script = func(_ *process, c *call, honest reply) (reply, int64, int64) {
			if c.Params.Pagination.Limit > 20 {
				return c.error(-32602, message), 50, 0
			}
			return honest, 50, 0
		}
		s.succeed()
	}
}

func TestACapOnTheSpanInAProvidersOwnWords(t *testing.T) {
	const spanCap = 2000
	s := rpcScenario(t, week, 500)
	s.node().spanCap = spanCap
	s.succeed().within(15 * second)
	s.require(len(s.requests) <= 5*week/spanCap, "%d requests, where %d would do", len(s.requests), week/spanCap)
}

func TestAnArchiveWithTwoMethods(t *testing.T) {
	archive := func(t *testing.T) *schedule {
		s := rpcScenario(t, 30_000, 50)
		s.node().archive = true
		return s
	}
	t.Run("is scanned with a warning", func(t *testing.T) {
		s := archive(t)
		delete(s.settings, "fromLedger")
		s.succeed().within(5 * second).withWarning("network_unchecked")
	})
	t.Run("is refused if a network was named", func(t *testing.T) {
		s := archive(t)
		s.settings["passphrase"] = passphrase
		r := s.failWith("refused", "wrong_network").within(5 * second)
		s.require(len(r.taken) == 0, "matches came from an unknown network")
	})
	t.Run("gives a checkpoint that works on a full node", func(t *testing.T) {
		s := archive(t)
		s.succeed()
		s.node().archive = false
		s.chain.latest += 90
		r := s.succeed()
		s.require(r.resumedAfter != 0 && len(r.taken) == 2, "%d matches after ledger %d", len(r.taken), r.resumedAfter)
	})
}

func TestAStartJustPastTheTip(t *testing.T) {
	for name, ahead := range map[string]int64{"seconds": 3, "nine minutes": 540} {
		t.Run(name, func(t *testing.T) {
			s := rpcScenario(t, 1000, 1)
			delete(s.settings, "fromLedger")
			s.settings["fromTime"] = s.chain.closeTime(s.chain.latest) + ahead
			r := s.succeed()
			s.require(len(r.taken) == 0 && r.progress.FromLedger == r.progress.ToLedger+1, "the range is not empty: %+v", r.progress)
			s.require(s.saved.Ledger == s.chain.latest && s.saved.FromLedger == s.saved.Ledger+1, "the checkpoint is %q", s.checkpoint)

			s.chain.latest += 200
			s.chain.crowd(s.chain.latest, 1)
			s.now += 200 * 5 * second
			r = s.succeed()
			s.require(len(r.taken) > 0, "the resumed scan found nothing")
		})
	}
}

func TestAManifestWithAByteOrderMark(t *testing.T) {
	s := scenario(t, 1000, 10)
	f := s.wholeFolder(40)
	f.manifest = "\uFEFF" + f.manifest
	s.add(newPacksHost(f))
	s.succeed()
}
