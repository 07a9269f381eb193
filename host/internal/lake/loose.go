package lake

import (
	"fmt"
	"time"

	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/host/internal/digest"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// Loose reads ledgers that come one at a time, as RPC gives them, and digests each. It is for one goroutine.
type Loose struct{ batch batch }

// NewLoose returns a reader for some contracts on a network. The caller must Close it.
func NewLoose(passphrase string, contracts [][32]byte) *Loose {
	return &Loose{batch: batch{contracts: numbered(contracts), digester: digest.Borrow(passphrase)}}
}

// Add reads one LedgerCloseMeta. No checksum vouches for it, so one of a known protocol that cannot be decoded is an error.
func (l *Loose) Add(sequence uint32, ledger []byte) error {
	b := &l.batch
	began := time.Now()
	defer func() { b.Decoding += time.Since(began) }()

	h := readHeader(ledger, sequence)
	isKnown := h.protocol <= digest.NewestProtocol
	if isKnown && h.sequence != sequence {
		return fmt.Errorf("what it gave as ledger %d is not that ledger", sequence)
	}
	if isKnown {
		if err := xdr.ValidateExact(xdr.LedgerCloseMetaView(ledger)); err != nil {
			return fmt.Errorf("ledger %d is malformed: %w", sequence, err)
		}
	}
	if err := b.digest(ledger, sequence); err != nil && isKnown {
		return fmt.Errorf("ledger %d is malformed, or of another network: %w", sequence, err)
	}
	if h.closedAt != 0 {
		b.Times = append(b.Times, wire.Mark{Ledger: sequence, Time: h.closedAt})
	}
	b.found = nil
	return b.readLedger(ledger, h, sequence)
}

// Object returns what the ledgers so far hold.
func (l *Loose) Object() *Object { return &l.batch.Object }

// Close gives back the reader's memory. Its Object stays valid.
func (l *Loose) Close() { l.batch.digester.Return() }
