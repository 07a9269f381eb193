package simulation

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// lake is the host's lake reader, over a store that has every whole object since genesis.
type lake struct {
	chain            *chain
	ledgersPerObject uint32
}

const firstLakeLedger = 2

func (*lake) kind() string { return "lake" }

func (l *lake) holds(now int64) []span { return []span{{firstLakeLedger, l.newest(now)}} }

func (l *lake) newest(now int64) uint32 {
	_, latest := l.chain.window(now)
	return (latest+1)/l.ledgersPerObject*l.ledgersPerObject - 1
}

func (*lake) parse(payload []byte) (*call, error) {
	if asked, ok := wire.DecodeLakeCall(payload); ok {
		return &call{lake: asked}, nil
	}
	return nil, errors.New("malformed")
}

func (l *lake) honest(_ *rand.Rand, now int64, c *call) reply {
	var result wire.LakeResult
	switch asked := c.lake; {
	case asked.Operation == wire.OpenLake:
		result.Passphrase, result.LedgersPerObject = passphrase, l.ledgersPerObject
	case asked.Operation == wire.FindNewest:
		result.Newest = l.newest(now)
	case asked.Ledger > l.newest(now):
		return reply{failure: wire.Absent}
	default:
		result = l.object(max(asked.Ledger, firstLakeLedger), asked.Operation == wire.ReadObject)
	}
	return reply{body: string(result.Encode())}
}

func (l *lake) object(holding uint32, withEvents bool) (result wire.LakeResult) {
	first := holding - holding%l.ledgersPerObject
	last := first + l.ledgersPerObject - 1
	for ledger := max(first, firstLakeLedger); ledger <= last; ledger++ {
		result.Times = append(result.Times, wire.Mark{Ledger: ledger, Time: l.chain.closeTime(ledger)})
	}
	if !withEvents {
		return result
	}
	for _, e := range l.chain.between(first, last) {
		at, unverified := l.chain.placeInFiles(&e)
		topics, value := e.encoded()
		found := wire.LakeEvent{
			ID: eventid.New(at.Ledger, at.Tx, at.Op, at.Index), TxHash: e.key, ClosedAt: l.chain.closeTime(at.Ledger), Unverified: unverified,
			Body: slices.Concat([]byte{0, 0, 0, byte(len(topics))}, slices.Concat(topics...), value),
		}
		if unverified {
			result.Undecoded, found.TxHash = at.Ledger, [32]byte{}
		}
		result.Events = append(result.Events, found)
	}
	return result
}
