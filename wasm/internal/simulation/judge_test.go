package simulation

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

const (
	// maxLag is how far behind the chain a node or a lake may be.
	maxLag = 6
	// edgeMargin is how near to a moving edge of retention a scan may give up, or begin.
	edgeMargin = 32
)

// address is all that an unverified match says of its payment.
type address struct {
	ledger uint32
	key    [32]byte
}

// wallet is what has been taken, over all runs.
type wallet struct {
	verified  map[devnet.Position]bool
	addresses map[address]bool
}

func (s *schedule) require(condition bool, format string, args ...any) {
	if !condition {
		s.fail(fmt.Sprintf(format, args...))
	}
}

func (s *schedule) requireTaken(first, last uint32, claim string) {
	for _, e := range s.chain.payments(first, last) {
		// Without transactions, two payments to one address in one ledger cannot be told apart.
		taken := s.wallet.verified[e.at] || s.chain.isUndecodable(e.at.Ledger) && s.wallet.addresses[address{e.at.Ledger, e.key}]
		if !taken && !s.otherKeys {
			s.fail(fmt.Sprintf("%s covers ledgers %d to %d, but payment %s in ledger %d was not taken", claim, first, last, e.at.ID(), e.at.Ledger))
		}
	}
}

func (r *process) judgeRequest(to *server) {
	r.require(r.now >= r.quietUntil[to], "a request ignored Retry-After")
	if to.kind() != "rpc" {
		return
	}
	inFlight := 0
	for _, other := range r.flying {
		if other == to {
			inFlight++
		}
	}
	r.require(inFlight <= r.concurrency, "too many requests are in flight")
}

func (r *run) takeMatch(match report) {
	r.require(match.Ledger > r.resumedAfter, "a match lies before the checkpoint")
	r.require(match.Unverified == (match.ID == ""), "a match must have an id or be unverified")
	r.require(!match.Unverified || r.chain.isUndecodable(match.Ledger), "a match from a sound ledger is unverified")
	for _, earlier := range slices.Backward(r.taken) {
		r.require(earlier.Ledger <= match.Ledger, "a match is out of ledger order")
		if earlier.Ledger < match.Ledger {
			break
		}
		if earlier.Unverified || match.Unverified {
			r.require(earlier.EphemeralPubKey != match.EphemeralPubKey, "a match is repeated, unverified")
		} else {
			r.require(earlier.ID < match.ID, "a match is repeated or out of order")
		}
	}
	r.taken = append(r.taken, match)

	key, _ := hex.DecodeString(match.EphemeralPubKey)
	for _, e := range r.chain.payments(match.Ledger, match.Ledger) {
		if slices.Equal(e.key[:], key) && (match.Unverified || e.at.ID() == match.ID) {
			r.wallet.addresses[address{match.Ledger, e.key}] = true
			r.wallet.verified[e.at] = r.wallet.verified[e.at] || !match.Unverified
			return
		}
	}
	r.fail(fmt.Sprintf("match %+v is no payment", match))
}

func (r *run) judgeCheckpoint(said report) {
	r.require(said.Ledger > r.saved.Ledger && said.FromLedger >= r.saved.FromLedger, "the checkpoint moved back")
	if first, given := r.askedStart(); given {
		r.require(said.FromLedger <= first, "the checkpoint starts at %d, after ledger %d", said.FromLedger, first)
	}
	r.requireTaken(max(said.FromLedger, r.saved.Ledger+1), said.Ledger, "the checkpoint")
	r.judgeMark(said, said.Ledger)
}

// judgeMark requires that a close time which is stored is true, and is of no ledger after the last that may be covered.
func (s *schedule) judgeMark(stored report, last uint32) {
	if stored.MarkLedger != 0 {
		s.require(stored.MarkLedger <= last && stored.MarkTime == s.chain.closeTime(stored.MarkLedger),
			"it stored that ledger %d closed at %d, with ledgers up to %d", stored.MarkLedger, stored.MarkTime, last)
	}
}

// askedStart returns the first ledger that the settings ask for.
func (s *schedule) askedStart() (ledger uint32, given bool) {
	if date, dated := s.settings["fromTime"].(int64); dated {
		return s.chain.firstClosedFrom(date), true
	}
	ledger, given = s.settings["fromLedger"].(uint32)
	return ledger, given
}

// askedEnd returns the last ledger that the settings ask for.
func (s *schedule) askedEnd() (ledger uint32, given bool) {
	if date, dated := s.settings["toTime"].(int64); dated {
		return s.chain.firstClosedFrom(date+1) - 1, true
	}
	ledger, given = s.settings["toLedger"].(uint32)
	return ledger, given
}

// offered returns the ledgers that the sources claim at time zero, sound or not.
func (s *schedule) offered() span {
	all := span{math.MaxUint32, 0}
	for _, server := range s.servers {
		claimed := span{s.chain.oldest, s.chain.latest}
		switch store := server.store.(type) {
		case *packsHost:
			claimed = store.span
		case *lake:
			claimed = store.holds(0)[0]
		}
		all = span{min(all.first, claimed.first), max(all.last, claimed.last)}
	}
	return all
}

// retentionEdge returns the oldest ledger that every node still has.
func (s *schedule) retentionEdge() uint32 {
	edge := s.chain.oldest
	for _, node := range storesOf[*rpcNode](s) {
		edge = max(edge, node.holds(s.now)[0].first)
	}
	return edge
}

// judge checks a run that has ended or is following the chain, and returns which it was.
func (r *run) judge() (outcome string) {
	p := r.progress
	if p.FromLedger != 0 {
		r.judgeStart(p.FromLedger)
		r.requireTaken(p.FromLedger, p.CompleteLedger, "the progress")
	}
	switch {
	case r.ended == nil:
		return "following"
	case r.ended.Code != "":
		r.require(r.ended.CompleteLedger == 0 || r.ended.CompleteLedger == p.CompleteLedger, "the error and the progress disagree")
		if r.wasRefusedFromTheStart() {
			return r.ended.Code
		}
		r.require(!r.follows() || r.endedAtAHole(), "a fault ended a follow: %s: %s", r.ended.Code, r.ended.Message)
		if r.metOnlyFaults() {
			return r.ended.Code
		}
		r.require(r.hopeless() || r.gaveUpOnAFailingSpare() || r.metOnlyLaggingNodes(), "the scan failed, though every ledger had a source: %s: %s", r.ended.Code, r.ended.Message)
		r.require(slices.Contains(r.fittingCodes(), r.ended.Code), "the scan failed with the wrong code: %s: %s", r.ended.Code, r.ended.Message)
		return r.ended.Code
	}
	r.require(p.FromLedger != 0 && p.CompleteLedger == p.ToLedger, "the scan succeeded before its end")
	r.require(len(r.taken) == 0 || r.taken[len(r.taken)-1].Ledger <= p.ToLedger, "a match lies past the end")
	r.judgeEnd(p.ToLedger)
	return "done"
}

func (r *run) judgeStart(from uint32) {
	asked, given := r.askedStart()
	hosts, earliest := storesOf[*packsHost](r.schedule), r.offered().first
	switch {
	case r.resumedAfter != 0:
		r.require(from == r.resumedAfter+1, "the scan did not go on from its checkpoint")
	case r.settings["fromTime"] != nil:
		r.require(from <= asked, "the scan started at %d, but ledger %d closed within its dates", from, asked)
	case given:
		r.require(from == asked, "the scan did not start where it was told to")
	case len(hosts) > 0:
		r.require(slices.ContainsFunc(hosts, func(h *packsHost) bool { return h.manifestServed }), "the scan chose a start without its packs")
		r.require(from == earliest, "the scan started at %d, but its packs start at %d", from, earliest)
	case r.retentionEdge() == earliest:
		r.require(from == earliest, "the scan did not start at the oldest ledger")
	case !r.chain.slides || r.chain.ledgerTime == 0:
		r.require(from <= r.retentionEdge()+edgeMargin, "the scan started far past the ledgers that were trimmed")
	}
}

func (r *run) judgeEnd(to uint32) {
	asked, given := r.askedEnd()
	switch {
	case r.settings["toTime"] != nil:
		r.require(to >= asked, "the scan ended at %d, but ledger %d closed within its dates", to, asked)
	case given:
		r.require(to == asked, "the scan did not end where it was told to")
	default:
		r.require(to+maxLag >= r.offered().last, "the scan ended before the latest ledger")
	}
}

// needed returns the ledgers that the run cannot succeed without, and has yet to complete.
func (r *run) needed() span {
	offered := r.offered()
	first, given := r.askedStart()
	switch {
	case r.resumedAfter != 0:
		first = r.resumedAfter + 1
	case r.settings["fromTime"] != nil && r.progress.FromLedger != 0:
		first = r.progress.FromLedger
	case r.settings["fromTime"] != nil && r.retentionEdge() > r.chain.oldest:
		first -= min(first, edgeMargin)
	case r.settings["fromTime"] != nil:
		first-- // a date is proved by a ledger on its far side
	case !given && len(storesOf[*packsHost](r.schedule)) == 0:
		first = offered.last - maxLag // it may do without any but the last that it first saw
	}
	first = max(first, r.progress.CompleteLedger+1, offered.first)

	last, given := r.askedEnd()
	switch {
	case r.settings["toTime"] != nil:
		last = max(last+1, r.progress.ToLedger)
		first = min(first, last)
	case !given && len(storesOf[*rpcNode](r.schedule)) > 0:
		last = math.MaxInt32
	case !given:
		last = offered.last
	}
	return span{first, last}
}

// hopeless reports whether the run needs something that no working source has.
func (r *run) hopeless() bool {
	var held []span
	working := map[string]bool{}
	for _, server := range r.servers {
		if !server.dead(r.now) {
			held, working[server.kind()] = append(held, server.holds(r.now)...), true
		}
	}
	_, hasStart := r.askedStart()
	startUnknown := !hasStart && r.resumedAfter == 0 && r.progress.FromLedger == 0 && len(storesOf[*packsHost](r.schedule)) > 0 && !working["packs"]
	if len(working) == 0 || startUnknown {
		return true
	}
	needed := r.needed()
	for ledger := needed.first; ledger <= needed.last; {
		i := slices.IndexFunc(held, func(s span) bool { return s.has(ledger) })
		if i < 0 {
			return true
		}
		ledger = held[i].last + 1
	}
	return false
}

// gaveUpOnAFailingSpare allows for a rule of the planner's: a node that fails three times running
// is taken to have dropped what another has, or a dead one would be awaited for ever.
func (r *run) gaveUpOnAFailingSpare() bool {
	first := r.needed().first
	return r.ended.Code == "not_retained" && first < r.retentionEdge() && slices.ContainsFunc(r.servers, func(s *server) bool {
		node, isNode := s.store.(*rpcNode)
		return isNode && (s.faultRate > 0 || s.limiter != nil) && node.holds(r.now)[0].has(first)
	})
}

func (s *schedule) follows() bool { return s.settings["follow"] == true }

// endedAtAHole reports whether the run ended because no source holds some ledgers, which is the only good reason for a follow to.
// Such a run no longer waits for a damaged pack before the hole, and names whichever comes first.
func (r *run) endedAtAHole() bool {
	if r.ended.Code != "bad_data" {
		return r.ended.Code == "not_retained" || r.ended.Code == "missing_ledgers"
	}
	return slices.ContainsFunc(storesOf[*packsHost](r.schedule), func(h *packsHost) bool { return h.last+1 < r.retentionEdge() })
}

// wasRefusedFromTheStart allows for the promise that a wrong API key is told at once. A refusal before anything was read looks the same.
func (r *run) wasRefusedFromTheStart() bool {
	// Where a pack is harmed as well, the error names that.
	isHarmed := slices.ContainsFunc(storesOf[*packsHost](r.schedule), func(h *packsHost) bool { return h.harmedServed > 0 })
	fits := r.ended.Code == "refused" || isHarmed && (r.ended.Code == "bad_data" || r.ended.Code == "missing_ledgers")
	return fits && slices.ContainsFunc(r.servers, func(s *server) bool { return r.known.refusedBy[s] && !r.known.readFrom[s] })
}

// metOnlyLaggingNodes allows for bad luck: with another source dead, no node ever said that it had one of the newest ledgers.
func (r *run) metOnlyLaggingNodes() bool {
	_, latest := r.chain.window(r.now)
	return r.ended.Code == "stalled" && r.anyDead() && r.needed().first+maxLag > latest && r.known.lastNamed < r.needed().first
}

// metOnlyFaults allows for bad luck too: a scan promises to give up once nothing but faults has come for its whole timeout.
func (r *run) metOnlyFaults() bool {
	timeout, _ := r.settings["timeoutMs"].(int)
	return r.ended.Code == "stalled" && r.known.faultsSince >= 3 && timeout > 0 && r.now-r.known.soundEventsAt >= int64(timeout)
}

// windowOutrunsRequests reports whether a node's whole window may slide by while a request is on its way.
func (s *schedule) windowOutrunsRequests() bool {
	c := s.chain
	return c.slides && c.ledgerTime > 0 && int64(c.latest-c.oldest)*c.ledgerTime < second
}

// fittingCodes returns the codes that name something which is wrong with the sources.
func (s *schedule) fittingCodes() (codes []string) {
	if s.anyDead() {
		codes = append(codes, "stalled", "refused")
	}
	if s.windowOutrunsRequests() {
		codes = append(codes, "stalled")
	}
	hosts := storesOf[*packsHost](s)
	if len(storesOf[*rpcNode](s)) > 0 && (s.retentionEdge() > s.chain.oldest || len(hosts) > 0) {
		codes = append(codes, "not_retained")
	}
	for _, host := range hosts {
		codes = append(codes, "missing_ledgers")
		for _, harm := range host.harmed {
			if harm != lost {
				codes = append(codes, "bad_data")
			}
		}
	}
	return codes
}

func (s *schedule) anyDead() bool {
	return slices.ContainsFunc(s.servers, func(server *server) bool { return server.dead(s.now) })
}
