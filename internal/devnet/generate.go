package devnet

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"time"
)

// Spec describes a synthetic chain. The same Spec always gives the same chain.
type Spec struct {
	Config
	Seed uint64
	// Ledgers sets Config.Latest, when that is zero, to give this many ledgers. Zero means a week.
	Ledgers uint32
	// Announcements is how many events the chain has, those of the payments included.
	Announcements int
	// Scheme1Share is the part, from 0 to 1, of other people's announcements that are scheme 1, in layout 1.
	// The rest are scheme 2, in layout 2.
	Scheme1Share float64
	// MetadataSize is the length of every announcement's metadata. Zero means the tag alone.
	MetadataSize int
	// Payments is how many payments to plant. They are spread out, from the oldest ledger to the latest.
	Payments int
	// Recipients take turns to be paid. Nil means DemoRecipient(0).
	Recipients []Recipient
	// Senders take turns to pay. Nil means all of Senders.
	Senders []Sender
	// Contracts take turns to announce. Nil means Contract.
	Contracts []string
}

// Payment is a planted payment. Its JSON form is the match that a scan of RPC reports.
type Payment struct {
	ID              string    `json:"id"`
	Ledger          uint32    `json:"ledger"`
	LedgerClosedAt  time.Time `json:"ledgerClosedAt"`
	TxHash          string    `json:"txHash"`
	ContractID      string    `json:"contractId"`
	SchemeID        uint32    `json:"schemeId"`
	StealthAddress  string    `json:"stealthAddress"`
	EphemeralPubKey string    `json:"ephemeralPubKey"`
	Metadata        string    `json:"metadata"`
	MetaAddress     string    `json:"metaAddress"`
	Sender          Sender    `json:"-"`
}

// Generate builds a chain, and returns it with its payments in chain order.
func Generate(spec Spec) (*Chain, []Payment) {
	generator := NewGenerator(spec)
	return generator.Chain, generator.Payments
}

// Generator builds a chain and then extends it. It is for one goroutine.
type Generator struct {
	Chain *Chain
	// Payments lists all that were planted so far, in chain order.
	Payments []Payment

	spec   Spec
	random *rand.Rand
	points *pointSeries
	last   Position
	placed int
}

// NewGenerator builds the chain that spec describes.
func NewGenerator(spec Spec) *Generator {
	if spec.Latest == 0 && spec.Ledgers != 0 {
		spec.Latest = spec.withDefaults().Oldest + spec.Ledgers - 1
	}
	if len(spec.Recipients) == 0 {
		spec.Recipients = DemoRecipients(1)
	}
	if len(spec.Senders) == 0 {
		spec.Senders = Senders
	}
	if len(spec.Contracts) == 0 {
		spec.Contracts = []string{Contract}
	}
	g := &Generator{Chain: NewChain(spec.Config), spec: spec, random: rand.New(rand.NewPCG(spec.Seed, 0))}
	g.points = newPointSeries(g.random32(), g.random32())
	g.Chain.current.contracts = slices.Clone(spec.Contracts)
	g.Chain.current.records = slices.Grow(g.Chain.current.records, spec.Announcements)
	g.fill(g.Chain.Oldest(), g.Chain.Latest(), spec.Announcements, spec.Payments)
	return g
}

// CloseLedger adds one ledger to the chain, and returns the payments in it.
func (g *Generator) CloseLedger(announcements, payments int) []Payment {
	before, ledger := len(g.Payments), g.Chain.Latest()+1
	g.fill(ledger, ledger, announcements, payments)
	g.Chain.Advance(1)
	return g.Payments[before:]
}

// fill spreads transactions over some ledgers, and makes evenly spaced ones payments.
func (g *Generator) fill(first, last uint32, announcements, payments int) {
	firstNumber := len(g.Payments)
	transactions := announcements
	for n := range payments {
		if g.sender(len(g.Payments) + n).BothLayouts {
			transactions--
		}
	}
	transactions = max(transactions, payments)
	ledgersEach := float64(last-first+1) / float64(max(transactions, 1))
	for i, paid := 0, 0; i < transactions; i++ {
		// Scanners tend to lose the ends of a range, so both get a transaction.
		ledger := min(first+uint32((float64(i)+g.random.Float64())*ledgersEach), last)
		switch i {
		case transactions - 1:
			ledger = last
		case 0:
			ledger = first
		}
		if ledger != g.last.Ledger {
			g.last = Position{Ledger: ledger}
		}
		g.last.Tx++
		g.placed++
		if paid < payments && int64(i) == int64(paid)*int64(transactions-1)/int64(max(payments-1, 1)) {
			g.addPayment()
			paid++
		} else {
			g.addDecoy()
		}
	}
	if v := g.Chain.view(); payments > 0 {
		v.books.plant(&plot{first: first, last: last, passphrase: v.Passphrase, closeTime: v.CloseTime, payments: g.Payments[firstNumber:], firstNumber: firstNumber})
	}
}

func (g *Generator) sender(payment int) Sender { return g.spec.Senders[payment%len(g.spec.Senders)] }

func (g *Generator) addPayment() {
	n := len(g.Payments)
	sender, recipient := g.sender(n), g.spec.Recipients[n%len(g.spec.Recipients)]
	announcement := sender.PayWithSeed(recipient, g.random32())
	announcement.Metadata = g.metadata(announcement.Metadata[0])
	event := g.add(announcement, g.last)
	txHash := event.TxHash()
	g.Payments = append(g.Payments, Payment{
		ID: event.ID(), Ledger: event.Ledger, LedgerClosedAt: g.Chain.CloseTime(event.Ledger).UTC(),
		TxHash: hex.EncodeToString(txHash[:]), ContractID: event.Contract, SchemeID: sender.Scheme,
		StealthAddress: announcement.StealthAddress(), EphemeralPubKey: hex.EncodeToString(announcement.EphemeralPubKey[:]),
		Metadata: hex.EncodeToString(announcement.Metadata), MetaAddress: recipient.MetaAddress, Sender: sender,
	})
	if sender.BothLayouts {
		announcement.Layout = 3 - max(announcement.Layout, 1)
		g.add(announcement, Position{Ledger: event.Ledger, Tx: event.Tx, Index: 1})
	}
}

func (g *Generator) addDecoy() {
	decoy := Announcement{
		Layout: 2, Scheme: 2, StealthKey: g.random32(), EphemeralPubKey: g.points.next(),
		Metadata: g.metadata(byte(g.random.Uint32())),
	}
	if g.random.Float64() < g.spec.Scheme1Share {
		decoy.Layout, decoy.Scheme, decoy.Caller = 1, 1, g.random32()
	}
	g.add(decoy, g.last)
}

func (g *Generator) add(announcement Announcement, position Position) Event {
	event := announcement.At(position)
	event.Contract = g.spec.Contracts[g.placed%len(g.spec.Contracts)]
	g.Chain.Add(event)
	return event
}

func (g *Generator) metadata(tag byte) []byte {
	size := max(g.spec.MetadataSize, 1)
	metadata := append(make([]byte, 0, size+7), tag)
	for len(metadata) < size {
		metadata = binary.LittleEndian.AppendUint64(metadata, g.random.Uint64())
	}
	return metadata[:size]
}

func (g *Generator) random32() (out [32]byte) {
	for i := 0; i < len(out); i += 8 {
		binary.LittleEndian.PutUint64(out[i:], g.random.Uint64())
	}
	return out
}
