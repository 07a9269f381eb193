package simulation

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

// schedule is a world: a chain, its sources, a link, and a wallet that may crash.
type schedule struct {
	seed uint64
	// Each has its own stream, so that what the wallet finds cannot change what the network does.
	fate, network, cpu, consumer *rand.Rand
	// traits name what is unusual in it.
	traits []string

	epoch   int64 // the Unix time at time zero
	now     int64
	chain   *chain
	servers []*server
	// asides are the servers that an inbox uses, and never scans.
	asides   []*server
	link     link
	settings map[string]any

	recipients           []devnet.Recipient
	concurrency, maxJobs int
	slowConsumer         bool
	otherKeys            bool
	// Each process may be told so many tips that are too high, with close times so many seconds late.
	falseTips    int
	falseSeconds int64

	// script, if set, decides each reply, when it starts, and how slowly its chunks may come.
	script func(r *process, c *call, honest reply) (answer reply, delay, jitter int64)

	// With hasTwins, each process has an instance of the module too. With poisons, that collects before every call.
	hasTwins, poisons bool
	twins             []*twin
	compared          int64

	checkpoint string
	saved      report
	wallet     wallet
	requests   []request
	processes  uint64
	log        func(string, ...any)
	fail       func(why string) // does not return
}

type violation string

func stream(seed, n uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, n)) }

// emptyWorld has the default settings, and neither a chain nor a source.
func emptyWorld(seed uint64) *schedule {
	return &schedule{
		seed: seed, fate: stream(seed, 0), network: stream(seed, 1), cpu: stream(seed, 2), consumer: stream(seed, 3),
		settings:   map[string]any{"contracts": []string{devnet.Contract}, "checkpoints": true},
		recipients: people[:1], concurrency: 32, maxJobs: 1,
		wallet: wallet{verified: map[devnet.Position]bool{}, addresses: map[address]bool{}},
		fail:   func(why string) { panic(violation(why)) },
	}
}

func (s *schedule) setChain(c *chain) { s.chain, s.epoch = c, c.closeTime(c.latest)+1 }

// setConcurrency takes zero for the default, which may grow.
func (s *schedule) setConcurrency(n int) { s.concurrency, s.settings["concurrency"] = cmp.Or(n, 32), n }

func (s *schedule) add(behind store) *server {
	added := &server{store: behind}
	s.servers = append(s.servers, added)
	return added
}

func storesOf[T store](s *schedule) (found []T) {
	for _, server := range s.servers {
		if behind, fits := server.store.(T); fits {
			found = append(found, behind)
		}
	}
	return found
}

// sometimes gives one schedule in n a trait.
func (s *schedule) sometimes(n int, trait string) bool {
	has := oneIn(s.fate, n)
	if has {
		s.traits = append(s.traits, trait)
	}
	return has
}

// people are more than fit in one job.
var people = devnet.DemoRecipients(260)

func newSchedule(seed uint64) *schedule {
	s := emptyWorld(seed)
	r := s.fate
	s.recipients = people[:pick(r, 1, 3)]
	if s.sometimes(64, "many-keys") { // seldom, since checking them takes longer than a schedule
		s.recipients = people
	}
	s.setChain(newChain(r, len(s.recipients)))
	s.setConcurrency(pick(r, 1, 2, 8, 0, 20))
	s.maxJobs, s.slowConsumer = pick(r, 1, 4), oneIn(r, 3)
	s.settings["jobs"], s.settings["timeoutMs"] = s.maxJobs, 90_000
	s.settings["follow"], s.settings["sequential"] = oneIn(r, 6), oneIn(r, 20)
	if s.sometimes(8, "slow-link") {
		s.link = link{sharing: pick(r, fairly, inTurn), bytesPerSecond: pick(r, 5000, 50_000)}
	}
	pick(r, s.withOneNode, s.withOneNode, s.withOneNode, s.withSpareNode, s.withLake, s.withPacks, s.withPacks)()
	// Only close times can show a scan that the end of its range was false, and only if they are not false too.
	if !slices.ContainsFunc(storesOf[*rpcNode](s), func(n *rpcNode) bool { return n.noTimes }) && s.sometimes(6, "false-tip") {
		s.falseTips = 1
	}
	return s
}

func (s *schedule) addFaulty(behind store) *server {
	added := s.add(behind)
	added.faultRate = pick(s.fate, 0, 0.05, 0.2)
	return added
}

func (s *schedule) addRandomNode() (*server, *rpcNode) {
	r := s.fate
	node := &rpcNode{
		chain: s.chain, pageLimit: pick(r, 10000, 10000, 40, 7, 2, 1), silentLimit: pick(r, 10000, 10000, 10000, 9, 1),
		slowSpan: pick[uint32](r, 0, 0, 0, 0, 3000), maxLag: pick[uint32](r, 0, 0, 0, 3, maxLag), noTimes: oneIn(r, 6), unhealthy: oneIn(r, 10),
		archive: s.sometimes(16, "archive"),
	}
	added := s.addFaulty(node)
	if s.sometimes(8, "trims") {
		node.trimRaces = 1 + r.IntN(3)
	}
	if s.sometimes(16, "span-cap") {
		node.spanCap = pick[uint32](r, 1000, 2500)
	}
	if s.sometimes(16, "limiter") {
		added.limiter = &limiter{perSecond: pick[int64](r, 2, 10), burst: pick[int64](r, 0, 5), refusal: pick(r, refuseWith503, refuseWith32029)}
	}
	if s.sometimes(16, "slow-events") {
		// Pages of one event would only make the schedule long.
		added.eventsDelay, node.pageLimit, node.silentLimit = pick[int64](r, 2200, 7000), max(node.pageLimit, 40), 10000
		// No ledger could be had from a node whose whole window slides by during a request.
		if c := s.chain; c.slides && c.ledgerTime > 0 {
			added.eventsDelay = min(added.eventsDelay, int64(c.latest-c.oldest)*c.ledgerTime/4)
		}
	}
	return added, node
}

func (s *schedule) passingOutage(of *server) {
	of.downAt, of.whileDown = pick(s.fate, 0, s.fate.Int64N(2000)), reply{status: pick(s.fate, 502, pick(s.fate, passingRefusals...))}
	of.upAt = of.downAt + 20_000
}

func (s *schedule) withOneNode() {
	r, c := s.fate, s.chain
	only, _ := s.addRandomNode()
	switch {
	case s.sometimes(6, "outage"):
		s.passingOutage(only)
	case s.sometimes(6, "doomed"):
		only.failForGood(r.Int64N(2000), reply{status: pick[uint32](r, 401, 503)})
		s.settings["follow"] = false
	}
	switch {
	case s.sometimes(30, "start-past-tip"):
		s.settings["fromTime"], c.busy = s.epoch+r.Int64N(pick[int64](r, 10, 500)), true
	case oneIn(r, 2):
		s.chooseRange(span{c.oldest, c.latest}, c.latest)
	}
}

func (s *schedule) withSpareNode() {
	r := s.fate
	primary, _ := s.addRandomNode()
	spare, _ := s.addRandomNode()
	switch {
	case s.sometimes(3, "silent-node"):
		pick(r, spare, spare, primary).failForGood(0, silence)
	case !oneIn(r, 4):
		primary.failForGood(r.Int64N(2000), reply{status: pick[uint32](r, 401, 503)})
	}
	if oneIn(r, 3) {
		s.chooseRange(span{s.chain.oldest, s.chain.latest}, s.chain.latest)
	}
}

// withLake keeps the ledgers that only the lake has few, since each is a request.
func (s *schedule) withLake() {
	r, c := s.fate, s.chain
	s.traits = append(s.traits, "lake")
	store := &lake{chain: c, ledgersPerObject: pick[uint32](r, 1, 1, 4)}
	s.addFaulty(store)
	s.spoilLedgers()
	if oneIn(r, 4) {
		s.settings["follow"] = false
		s.chooseRange(span{c.latest - 35, store.newest(0)}, store.newest(0))
		return
	}
	_, node := s.addRandomNode()
	roomy := c.latest-c.oldest > 200
	c.slides = c.slides && roomy // else RPC could drop a ledger before the lake has it
	if roomy && s.sometimes(2, "half-ledger") {
		node.dropsHalfway, node.pageLimit = c.oldest+pick[uint32](r, 0, 2, 40, 70), pick(r, 2, 7)
		c.crowd(node.dropsHalfway, 8+r.Uint32N(8))
		c.undecodable = func(ledger uint32) bool { return ledger == node.dropsHalfway }
	}
	s.chooseRange(span{c.oldest - 30, c.oldest - 1}, c.latest)
}

func (s *schedule) withPacks() {
	r, c := s.fate, s.chain
	s.traits = append(s.traits, "packs")
	s.spoilLedgers()
	covered := span{c.oldest - pick[uint32](r, 1, 8, 30), pick(r, c.oldest-1, c.latest, c.oldest+r.Uint32N(c.latest-c.oldest+1))}
	f := newFolder(c, covered, pick(r, 2, 10, 40, 16_000))
	for range pick(r, 1, 1, 2) {
		host := newPacksHost(f)
		added := s.addFaulty(host)
		switch {
		case s.sometimes(5, "packs-down"):
			added.failForGood(pick(r, 0, 0, r.Int64N(2000)), pick(r, reply{status: 503}, reply{status: 404}, silence))
		case s.sometimes(5, "harmed-pack"):
			host.harmed[r.IntN(len(f.packs))] = pick(r, lost, lost, flipped, truncated)
		case s.sometimes(8, "outage"):
			s.passingOutage(added)
		}
	}
	last := covered.last
	if oneIn(r, 3) {
		s.settings["follow"] = false // the folder does not grow
	} else {
		s.addRandomNode()
		last = c.latest
	}
	if !oneIn(r, 3) {
		s.chooseRange(span{covered.first, pick(r, last, min(last, c.oldest+5))}, last)
	}
}

func (s *schedule) spoilLedgers() {
	if s.sometimes(2, "undecodable") {
		every := pick[uint32](s.fate, 1, 3)
		s.chain.undecodable = func(ledger uint32) bool { return ledger%every == 0 }
	}
}

// chooseRange gives a start among some ledgers, and may give an end up to last. Either may be a date.
func (s *schedule) chooseRange(starts span, last uint32) {
	r, c := s.fate, s.chain
	from := starts.first + r.Uint32N(starts.last-starts.first+1)
	to := from + r.Uint32N(last-from+1)
	// With no end, a start that a lagging node has yet to see is rightly refused.
	hasEnd := oneIn(r, 2) || from+maxLag > c.latest
	// A date needs a ledger on its far side, which even a node that lags must have.
	datable := from > starts.first && to+maxLag < last
	if !datable || !s.sometimes(2, "dates") {
		s.settings["fromLedger"] = from
		if hasEnd {
			s.settings["toLedger"] = to
		}
		return
	}
	// Only other contracts' events can place a date near a moving edge, or on a node that gives no times.
	for _, node := range storesOf[*rpcNode](s) {
		c.busy = c.busy || c.slides || node.noTimes || node.trimRaces > 0 || node.dropsHalfway != 0
	}
	if hasEnd && oneIn(r, 3) {
		s.settings["fromLedger"] = from
	} else {
		s.settings["fromTime"] = c.closeTime(from) - r.Int64N(2)
	}
	if hasEnd {
		s.settings["toTime"], s.settings["follow"] = c.closeTime(to)+r.Int64N(2), false
	}
}
