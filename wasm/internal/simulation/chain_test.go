package simulation

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

const nobody = 255

// chainEvent is an announcement with no cryptography: its R is also its stealth
// key, and the first byte of that is half the recipient's number.
type chainEvent struct {
	id      string
	at      devnet.Position
	key     [32]byte
	xdr     []byte // from the count of topics on
	members string // its JSON, less the braces
}

type chain struct {
	events         []chainEvent
	oldest, latest uint32 // at time zero
	ledgerTime     int64  // milliseconds, or zero for a chain that stands still
	slides         bool
}

func closeTime(ledger uint32) int64 { return 1_700_000_000 + 5*int64(ledger) }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func newChain(r *rand.Rand, recipients int) *chain {
	c := &chain{oldest: pick[uint32](r, 40, 1000, 50_000_000), ledgerTime: pick[int64](r, 0, 0, 5000, 700), slides: r.IntN(2) == 0}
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
		case r.IntN(3) == 0:
			at.Index++
		default:
			at = devnet.Position{Ledger: ledger, Tx: at.Tx + 1 + r.Uint32N(3)}
		}
		if key == [32]byte{} || r.IntN(5) > 0 { // else the last payment is announced again
			key[0] = pick(r, nobody, byte(r.IntN((recipients+1)/2)))
			binary.BigEndian.PutUint64(key[1:], r.Uint64())
		}
		c.events = append(c.events, newEvent(at, key, 1+r.Uint32N(2)))
	}
	return c
}

func newEvent(at devnet.Position, key [32]byte, scheme uint32) chainEvent {
	e := devnet.Announcement{Scheme: scheme, StealthKey: key, EphemeralPubKey: key, Metadata: []byte{7}}.At(at)
	encode := base64.StdEncoding.EncodeToString
	return chainEvent{
		id: at.ID(), at: at, key: key, xdr: slices.Concat([]byte{0, 0, 0, 3}, slices.Concat(e.Topics...), e.Value),
		members: fmt.Sprintf(`"type":"contract","ledger":%d,"ledgerClosedAt":%q,"contractId":%q,"id":%q,"txHash":"%x","topic":[%q,%q,%q],"value":%q`,
			at.Ledger, time.Unix(closeTime(at.Ledger), 0).UTC().Format(time.RFC3339), devnet.Contract, at.ID(), key,
			encode(e.Topics[0]), encode(e.Topics[1]), encode(e.Topics[2]), encode(e.Value)),
	}
}

func (c *chain) window(now int64) (oldest, latest uint32) {
	var closed uint32
	if c.ledgerTime > 0 {
		closed = uint32(now / c.ledgerTime)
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

// payments is the plain loop that a scan must agree with.
func (c *chain) payments(first, last uint32) (ids []string) {
	type payment struct {
		ledger, tx uint32
		key        [32]byte
	}
	seen := map[payment]bool{}
	for _, e := range c.between(first, last) {
		if paid := (payment{e.at.Ledger, e.at.Tx, e.key}); e.key[0] != nobody && !seen[paid] {
			seen[paid] = true
			ids = append(ids, e.id)
		}
	}
	return ids
}
