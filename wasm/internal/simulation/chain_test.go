package simulation

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

const (
	nobody     = 255
	viewTag    = 7
	passphrase = "simulation"
)

// contractIDs are the announcers. Only some inboxes meet the second.
var contractIDs = []string{devnet.Contract, devnet.ContractID("second")}

// span is an inclusive range of ledgers.
type span struct{ first, last uint32 }

func (s span) has(ledger uint32) bool { return s.first <= ledger && ledger <= s.last }

// chainEvent is an announcement with no cryptography: its R is also its stealth
// key, and the first byte of that says whom it pays.
type chainEvent struct {
	at     devnet.Position
	key    [32]byte
	scheme uint32
	layout int
	// contract is its index in contractIDs.
	contract int
	json     string // once it has been served
}

func (e *chainEvent) address() string { return devnet.Announcement{StealthKey: e.key}.StealthAddress() }

func (e *chainEvent) encoded() (topics [][]byte, value []byte) {
	event := devnet.Announcement{Layout: e.layout, Scheme: e.scheme, StealthKey: e.key, EphemeralPubKey: e.key, Metadata: []byte{viewTag}}.At(e.at)
	return event.Topics, event.Value
}

type chain struct {
	events         []chainEvent
	oldest, latest uint32 // RPC's window at time zero
	ledgerTime     int64  // milliseconds, or zero for a chain that stands still
	// closings, if set, are the times at which the ledgers after latest close, in place of ledgerTime.
	closings []int64
	// bornAfter is the seconds by which a chain that was reset is younger than the first.
	bornAfter   int64
	noAnnouncer bool
	slides      bool
	unevenClock bool
	// busy means that other contracts have an event in every ledger.
	busy bool
	// undecodable reports the ledgers that a lake, and packs made from it, give unverified.
	undecodable func(ledger uint32) bool
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func oneIn(r *rand.Rand, n int) bool { return r.IntN(n) == 0 }

func newChain(r *rand.Rand, recipients int) *chain {
	c := &chain{oldest: pick[uint32](r, 40, 1000, 50_000_000), ledgerTime: pick[int64](r, 0, 0, 5000, 700), slides: oneIn(r, 2), unevenClock: true, busy: oneIn(r, 2)}
	length := pick[uint32](r, 1, 2, 30, 300, 9999, 10_000, 10_001, 45_000)
	c.latest = c.oldest + length - 1

	// Events gather at the window's ends, at a request's widest span, and in bursts.
	var ledgers []uint32
	for range pick(r, 0, 3, 20, 60) {
		ledger := pick(r, c.oldest-5+r.Uint32N(12), c.latest-5+r.Uint32N(15), c.oldest+9998+r.Uint32N(4), c.oldest+r.Uint32N(length), c.oldest+r.Uint32N(length))
		for range pick(r, 1, 1, 1, 1, 1, 1, 2, 3, 1+r.IntN(25)) {
			ledgers = append(ledgers, ledger)
		}
	}
	slices.Sort(ledgers)
	var at devnet.Position
	var key [32]byte
	for _, ledger := range ledgers {
		switch {
		case ledger != at.Ledger:
			at = devnet.Position{Ledger: ledger, Tx: 1}
		case oneIn(r, 3):
			at.Index++
		default:
			at = devnet.Position{Ledger: ledger, Tx: at.Tx + 1 + r.Uint32N(3)}
		}
		if key == [32]byte{} || !oneIn(r, 5) { // else the last payment is announced again
			key[0] = pick(r, nobody, byte(r.IntN((recipients+1)/2)))
			binary.BigEndian.PutUint64(key[1:], r.Uint64())
		}
		c.events = append(c.events, chainEvent{at: at, key: key, scheme: 1 + r.Uint32N(2)})
	}
	return c
}

// newPayment returns an announcement to the first recipient, with a key of its own.
func newPayment(ledger, transaction uint32) chainEvent {
	e := chainEvent{at: devnet.Position{Ledger: ledger, Tx: transaction}, scheme: 2}
	binary.BigEndian.PutUint64(e.key[1:], uint64(ledger)<<32|uint64(transaction))
	return e
}

// crowd adds payments after a ledger's other events.
func (c *chain) crowd(ledger, payments uint32) {
	const afterOthers = 1000
	for i := range payments {
		c.events = append(c.events, newPayment(ledger, afterOthers+i))
	}
	slices.SortStableFunc(c.events, func(a, b chainEvent) int { return cmp.Compare(a.at.Ledger, b.at.Ledger) })
}

// closeTime grows by at least two seconds a ledger. An uneven clock has slow and quick hours, jitter and halts.
func (c *chain) closeTime(ledger uint32) int64 {
	if c.closings != nil && ledger > c.latest {
		return c.closeTime(c.latest) + c.closings[min(int(ledger-c.latest), len(c.closings))-1]/second
	}
	n := int64(ledger)
	even := 1_700_000_000 + c.bornAfter + 5*n
	if !c.unevenClock {
		return even
	}
	zigzag := func(period int64) int64 { return min(n%period, period-n%period) }
	return even + 2*zigzag(7000) + zigzag(6) + 600*(n/4001)
}

// firstClosedFrom returns the first ledger that closes at or after a time.
func (c *chain) firstClosedFrom(unix int64) uint32 {
	return uint32(sort.Search(math.MaxInt32, func(ledger int) bool { return c.closeTime(uint32(ledger)) >= unix }))
}

func (c *chain) window(now int64) (oldest, latest uint32) {
	var closed uint32
	if c.ledgerTime > 0 {
		closed = uint32(now / c.ledgerTime)
	}
	if c.closings != nil {
		closed = uint32(sort.Search(len(c.closings), func(i int) bool { return c.closings[i] > now }))
	}
	if c.slides {
		return c.oldest + closed, c.latest + closed
	}
	return c.oldest, c.latest + closed
}

func (c *chain) between(first, last uint32) []chainEvent {
	from := sort.Search(len(c.events), func(i int) bool { return c.events[i].at.Ledger >= first })
	to := sort.Search(len(c.events), func(i int) bool { return c.events[i].at.Ledger > last })
	return c.events[from:max(from, to)]
}

// only returns the chain with the events of one contract alone.
func (c *chain) only(contract int) *chain {
	own := *c
	own.events = slices.DeleteFunc(slices.Clone(c.events), func(e chainEvent) bool { return e.contract != contract })
	return &own
}

func (c *chain) isUndecodable(ledger uint32) bool {
	return c.undecodable != nil && c.undecodable(ledger)
}

// placeInFiles returns where a lake or packs say that an event is.
func (c *chain) placeInFiles(e *chainEvent) (at devnet.Position, unverified bool) {
	if c.isUndecodable(e.at.Ledger) {
		return devnet.Position{Ledger: e.at.Ledger}, true
	}
	return e.at, false
}

func (c *chain) eventJSON(e *chainEvent) string {
	if e.json == "" {
		topics, value := e.encoded()
		encode := base64.StdEncoding.EncodeToString
		var listed []string
		for _, topic := range topics {
			listed = append(listed, encode(topic))
		}
		e.json = fmt.Sprintf(`{"type":"contract","ledger":%d,"ledgerClosedAt":"%s","contractId":"%s","id":"%s","txHash":"%x","topic":["%s"],"value":"%s"}`,
			e.at.Ledger, time.Unix(c.closeTime(e.at.Ledger), 0).UTC().Format(time.RFC3339), contractIDs[e.contract], e.at.ID(), e.key[:],
			strings.Join(listed, `","`), encode(value))
	}
	return e.json
}

// payments is the plain loop that a scan must agree with.
func (c *chain) payments(first, last uint32) (found []chainEvent) {
	type payment struct {
		ledger, tx uint32
		key        [32]byte
	}
	seen := map[payment]bool{}
	for _, e := range c.between(first, last) {
		if paid := (payment{e.at.Ledger, e.at.Tx, e.key}); e.key[0] != nobody && !seen[paid] {
			seen[paid] = true
			found = append(found, e)
		}
	}
	return found
}

// payOnlyEvery gives all but every nth announcement, from the first on, to somebody else.
func (c *chain) payOnlyEvery(n int) {
	for i := range c.events {
		if i%n != 0 {
			c.events[i].key[0] = nobody
		}
	}
}
