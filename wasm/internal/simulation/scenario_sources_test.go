package simulation

import (
	"slices"
	"testing"
)

// One bad source must not stop good ones.

func TestASilentSpareStarvesNothing(t *testing.T) {
	s := rpcScenario(t, week, 500)
	s.add(newNode(s.chain)).failForGood(0, silence)
	s.setConcurrency(1)
	s.succeed().within(5 * second)
}

// eachStandIn runs a test on a packs host, with a second source that has all of its ledgers.
func eachStandIn(t *testing.T, test func(s *schedule, first *server, host *packsHost)) {
	for _, standIn := range []string{"a mirror", "RPC"} {
		t.Run(standIn, func(t *testing.T) {
			s := scenario(t, 20_000, 100)
			host := newPacksHost(s.wholeFolder(40))
			first := s.add(host)
			if standIn == "RPC" {
				s.add(newNode(s.chain))
			} else {
				s.add(newPacksHost(host.folder))
			}
			test(s, first, host)
		})
	}
}

var downHosts = map[string]reply{"503": {status: 503}, "404": {status: 404}, "silent": silence}

func TestAPacksHostThatIsDownIsPassedOver(t *testing.T) {
	for name, answer := range downHosts {
		t.Run(name, func(t *testing.T) {
			eachStandIn(t, func(s *schedule, first *server, _ *packsHost) {
				first.failForGood(0, answer)
				s.succeed().within(15 * second).withWarning("source_skipped")
			})
		})
	}
}

func TestAHarmedPackIsTakenFromElsewhere(t *testing.T) {
	for name, harm := range map[string]harm{"lost": lost, "flipped": flipped, "truncated": truncated} {
		t.Run(name, func(t *testing.T) {
			eachStandIn(t, func(s *schedule, _ *server, host *packsHost) {
				host.harmed[2] = harm
				r := s.succeed().within(5 * second)
				s.require(host.harmedServed == 0 || slices.Contains(r.warnings, "source_skipped"), "there was no warning")
			})
		})
	}
}

func TestWithNoStartOnlyAMirrorStandsInForPacks(t *testing.T) {
	for name, answer := range downHosts {
		world := func(t *testing.T) (*schedule, *folder) {
			s := rpcScenario(t, 20_000, 100)
			f := s.wholeFolder(40)
			s.add(newPacksHost(f)).failForGood(0, answer)
			s.chain.oldest += 10_000
			delete(s.settings, "fromLedger")
			return s, f
		}
		t.Run(name+" with RPC alone", func(t *testing.T) {
			s, _ := world(t)
			r := s.failWith("stalled", "refused")
			r.require(s.checkpoint == "", "a checkpoint was made for an unknown range")
			r.judge()
		})
		t.Run(name+" with a mirror", func(t *testing.T) {
			s, f := world(t)
			s.add(newPacksHost(f))
			s.succeed().within(15 * second)
		})
	}
}

func TestOneTricklingReplyIsAskedForAgain(t *testing.T) {
	for _, kind := range []string{"rpc", "packs"} {
		t.Run(kind, func(t *testing.T) {
			s := scenario(t, 60_000, 1)
			s.chain.payOnlyEvery(500)
			if kind == "rpc" {
				s.add(newNode(s.chain))
			} else {
				s.add(newPacksHost(s.wholeFolder(10_000)))
			}
			large := 0
			s.script = func(_ *process, _ *call, honest reply) (reply, int64, int64) {
				if len(honest.body) > 100_000 {
					if large++; large == 2 {
						honest.bytesPerSecond = 600
					}
				}
				return honest, 50, 0
			}
			s.succeed().within(30 * second)
			s.require(large >= 2, "no reply trickled")
		})
	}
}
