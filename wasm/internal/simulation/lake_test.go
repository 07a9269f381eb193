package simulation

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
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

func (l *lake) honest(_ *rand.Rand, now int64, c *call) reply {
	switch asked := c.lake; {
	case asked.Call == "open":
		return encodeLakeValue(l.ledgersPerObject)
	case asked.Call == "newest":
		return encodeLakeValue(l.newest(now))
	case asked.Call == "locate":
		return encodeLakeValue(min(l.chain.firstClosedFrom(asked.Time)-1, asked.Ledger))
	case asked.Ledger > l.newest(now):
		return reply{status: 404, failure: "no such object"}
	}
	first := c.lake.Ledger - c.lake.Ledger%l.ledgersPerObject
	return encodeLakeObject(l.chain, span{first, first + l.ledgersPerObject - 1})
}

// The rest of this file is the wire format between the core and the reader.

type lakeCall struct {
	Call   string
	Ledger uint32
	Time   int64
}

func (*lake) parse(payload []byte) (*call, error) {
	c := new(call)
	return c, json.Unmarshal(payload, &c.lake)
}

func encodeLakeValue(value uint32) reply {
	return reply{status: 200, body: fmt.Sprintf(`{"result":{"passphrase":%q,"value":%d}}`, passphrase, value)}
}

func encodeLakeObject(c *chain, ledgers span) reply {
	order, body := binary.LittleEndian, make([]byte, 4)
	for _, e := range c.between(ledgers.first, ledgers.last) {
		at, unverified := c.placeInFiles(&e)
		transactionHash := e.key
		if unverified {
			order.PutUint32(body, at.Ledger)
			transactionHash = [32]byte{}
		}
		topics, value := e.encoded()
		xdr := slices.Concat([]byte{0, 0, 0, byte(len(topics))}, slices.Concat(topics...), value)
		body = order.AppendUint32(order.AppendUint64(body, uint64(at.Ledger)<<32|uint64(at.Tx)<<12), at.Index)
		body = append(order.AppendUint64(body, uint64(c.closeTime(at.Ledger))), 0, bitIf(unverified, 0))
		body = append(order.AppendUint32(append(body, transactionHash[:]...), uint32(len(xdr))), xdr...)
	}
	return reply{status: 200, body: string(body)}
}
