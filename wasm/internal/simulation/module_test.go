package simulation

import (
	"encoding/hex"
	"flag"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
)

var (
	compare       = flag.Uint64("compare", 0, "how many schedules to run on both the module and the native core. A fifth are of inboxes")
	ledgersAtOnce = flag.Uint("ledgers-at-once", 500, "how many close together, of the million ledgers that the module follows")
)

func requireModule(t *testing.T) {
	if *compare == 0 {
		t.Skip("skipped: make test-module runs this")
	}
}

// withTwins runs every other schedule with a collection before each call, which poisons what it frees.
func withTwins[S interface{ world() *schedule }](t *testing.T, count uint64, build func(seed uint64) S, play func(S)) {
	requireModule(t)
	var calls atomic.Int64
	eachSchedule(t, count, build, func(built S) {
		s := built.world()
		s.hasTwins, s.poisons = true, s.seed%2 == 0
		defer s.closeTwins()
		play(built)
		s.require(s.compared > 0, "no call was compared")
		calls.Add(s.compared)
	})
	t.Logf("%d calls in %d schedules", calls.Load(), count)
}

func TestModuleScansAsTheNativeCore(t *testing.T) {
	withTwins(t, *compare-*compare/5, newSchedule, func(s *schedule) { s.play() })
}

func TestModuleKeepsInboxesAsTheNativeCore(t *testing.T) {
	withTwins(t, *compare/5, newInboxSchedule, func(s *inboxSchedule) { s.play() })
}

// Schedules have no cryptography, so this pays, finds and spends.
func TestModuleComputesAsTheNativeCore(t *testing.T) {
	withTwins(t, 4+*compare/100, newSchedule, func(s *schedule) {
		p := s.newProcess(&agenda{})
		p.instantiate(&run{process: p})
		random := func(size int) []byte {
			out := make([]byte, size)
			for i := range out {
				out[i] = byte(s.fate.Uint32())
			}
			return out
		}
		tell := func(export string, arg byte, parts ...[]byte) []byte {
			return []byte(p.tell(export, uint32(arg), slices.Concat(parts...)))
		}
		var recipients []devnet.Recipient
		var records []job.Record
		for range pick(s.fate, 1, 2, 3, 80) {
			keys := slices.Collect(slices.Chunk(tell("derive_keys", 0, random(64)), 32))
			spendingScalar, spending, viewingSeed, viewing := keys[1], keys[2], keys[3], keys[5]
			address := tell("encode_meta_address", 0, spending, viewing)
			payment := tell("send", pick[byte](s.fate, 0, 1), tell("decode_meta_address", 0, address), random(32))
			r, key, tag, scheme := payment[:32], payment[32:64], payment[64], payment[65]
			tell("sign", 0, tell("private_scalar", 0, spendingScalar, viewingSeed, r), key, random(s.fate.IntN(300)))
			p.call("check", uint32(tag), slices.Concat(r, viewingSeed, spending))
			p.call("send", 0, random(96))
			recipients = append(recipients, devnet.Recipient{MetaAddress: string(address), ViewingKey: hex.EncodeToString(viewingSeed)})
			records = append(records, job.Record{R: [32]byte(r), Address: [8]byte(key), Tag: tag, Scheme: scheme})
		}
		tell("load_keys", 0, encodeKeys(recipients...))
		hits := tell("match_job", 0, job.Job{End: len(recipients), Records: records}.Append(nil))
		s.require(len(hits) == len(job.EncodeHits(make([]job.Hit, len(records)))), "payments were missed")
	})
}

func TestModuleFollowsInFlatMemory(t *testing.T) {
	requireModule(t)
	const ledgers = 1_000_000
	s := rpcScenario(t, ledgers, 50)
	s.chain.latest = firstLedger
	s.settings["follow"], s.hasTwins = true, true
	defer s.closeTwins()
	r := s.start()
	var sizes []uint32
	for ; s.chain.latest < firstLedger+ledgers; s.chain.latest += uint32(*ledgersAtOnce) {
		r.until(func() bool { return r.progress.CompleteLedger >= s.chain.latest })
		s.require(r.ended == nil, "the scan ended: %+v", r.ended)
		sizes, s.requests = append(sizes, s.twins[0].instance.Memory().Size()), nil
	}
	early, last := sizes[len(sizes)/10], sizes[len(sizes)-1]
	t.Logf("%d bytes after a tenth, and %d after %d calls and %d payments", early, last, s.compared, len(r.taken))
	s.require(last == early, "the memory grew")
}
