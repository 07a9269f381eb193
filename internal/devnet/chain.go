// Package devnet is a stand-in for Stellar RPC: a synthetic chain, a server that
// speaks the real protocol for it, and the ways in which real servers fail.
//
//	chain, payments := devnet.Generate(devnet.Spec{Announcements: 10_000, Payments: 20})
//	server := httptest.NewServer(&devnet.Server{Chain: chain})
//
// It shares no code with the scanner, so that tests can use it as an oracle.
package devnet

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/stealthscan/stealthscan/internal/devnet/accounts"
)

const (
	// Passphrase names the network of a chain that was given no other.
	Passphrase = "stealthscan devnet ; synthetic"
	// Week is how many ledgers a real node retains.
	Week = 120_960
	// LedgerInterval is the usual time between ledgers.
	LedgerInterval = 5 * time.Second
)

// Config describes a chain. Every field has a default.
type Config struct {
	Passphrase string
	// Oldest and Latest are the ledgers served at first: by default a week from 1,000,000.
	Oldest, Latest uint32
	// Retention is how many ledgers Advance keeps. Zero keeps them all.
	Retention uint32
	// CloseTime gives each ledger's close time, and must not decrease.
	// By default ledger 1,000,000 closes as 2026 begins, and one follows every 5 s.
	CloseTime func(ledger uint32) time.Time
}

func (c Config) withDefaults() Config {
	c.Passphrase = cmp.Or(c.Passphrase, Passphrase)
	c.Oldest = cmp.Or(c.Oldest, 1_000_000)
	c.Latest = cmp.Or(c.Latest, c.Oldest+Week-1)
	if c.CloseTime == nil {
		c.CloseTime = SteadyClock(1_000_000, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	}
	return c
}

// SteadyClock closes the given ledger at the given time, and the others LedgerInterval apart.
func SteadyClock(ledger uint32, at time.Time) func(uint32) time.Time {
	at = at.UTC().Truncate(time.Second)
	return func(other uint32) time.Time {
		return at.Add(time.Duration(int64(other)-int64(ledger)) * LedgerInterval)
	}
}

// Chain holds events in memory. It may be changed while it is served.
type Chain struct {
	mu       sync.Mutex
	current  view
	renderer renderer
}

// view is the chain at one moment. Records are never changed in place, so a view needs no lock.
type view struct {
	Config
	records []record
	// contracts exist, as Contract always does. One stays when its events are dropped.
	contracts []string
	books     *books
}

func emptyView(config Config) view {
	return view{Config: config.withDefaults(), books: new(books)}
}

// NewChain returns a chain with no events.
func NewChain(config Config) *Chain {
	return &Chain{current: emptyView(config)}
}

func (c *Chain) view() view {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current
}

// Passphrase names the chain's network.
func (c *Chain) Passphrase() string { return c.view().Passphrase }

// Oldest is the first ledger that is served.
func (c *Chain) Oldest() uint32 { return c.view().Oldest }

// Latest is the last ledger that is served.
func (c *Chain) Latest() uint32 { return c.view().Latest }

// Size is how many events the chain holds.
func (c *Chain) Size() int { return len(c.view().records) }

// CloseTime is when a ledger closed, or will.
func (c *Chain) CloseTime(ledger uint32) time.Time { return c.view().CloseTime(ledger) }

// Add places events, in any order. Those past Latest are served once Advance reaches them.
// It panics if two events share a position.
func (c *Chain) Add(events ...Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	records, ordered := c.current.records, true
	for i := range events {
		added := c.renderer.render(&events[i], c.current.CloseTime)
		ordered = ordered && (len(records) == 0 || records[len(records)-1].compare(added.Position) < 0)
		records = append(records, added)
		c.current.deploy(added.shape.contract)
	}
	if !ordered {
		records = slices.Clone(records)
		slices.SortFunc(records, func(a, b record) int { return a.compare(b.Position) })
		for i := 1; i < len(records); i++ {
			if records[i].Position == records[i-1].Position {
				panic("devnet: two events at " + records[i].ID())
			}
		}
	}
	c.current.records = records
}

// Advance closes more ledgers, drops those past the retention, and returns the latest.
func (c *Chain) Advance(ledgers uint32) uint32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	v := &c.current
	v.Latest += ledgers
	v.retain(v.Retention)
	return v.Latest
}

// DropBefore forgets the ledgers before the given one. The latest ledger always stays.
func (c *Chain) DropBefore(ledger uint32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current.dropBefore(ledger)
}

// Reset starts the chain over with no events or accounts, as a testnet reset does.
func (c *Chain) Reset(config Config) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current, c.renderer = emptyView(config), renderer{}
}

// Events yields the retained events of the ledgers from first to last, in chain order.
func (c *Chain) Events(first, last uint32) iter.Seq[Event] {
	v := c.view()
	return v.events(first, last)
}

// Accounts returns the chain's accounts, for a test to apply its own transactions to, or to judge by.
func (c *Chain) Accounts() *accounts.Ledger { return c.view().books.open() }

func (v *view) events(first, last uint32) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for _, r := range v.from(Position{Ledger: max(first, v.Oldest)}) {
			if r.Ledger > min(last, v.Latest) || !yield(r.event()) {
				return
			}
		}
	}
}

func (v *view) hasContract(contract string) bool {
	return contract == Contract || slices.Contains(v.contracts, contract)
}

func (v *view) deploy(contract string) {
	if !slices.Contains(v.contracts, contract) {
		v.contracts = append(v.contracts, contract)
	}
}

func (v *view) retain(ledgers uint32) {
	v.Retention = ledgers
	if ledgers != 0 && v.Latest >= ledgers {
		v.dropBefore(v.Latest - ledgers + 1)
	}
}

func (v *view) dropBefore(ledger uint32) {
	v.Oldest = min(max(v.Oldest, ledger), v.Latest)
	v.records = v.from(Position{Ledger: v.Oldest})
}

// from returns the records at or after a position.
func (v *view) from(start Position) []record {
	return v.records[sort.Search(len(v.records), func(i int) bool { return v.records[i].compare(start) >= 0 }):]
}
