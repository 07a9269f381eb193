package book

import "github.com/stealthscan/stealthscan/wasm/internal/sources/chain"

// Version 1 differs from version 2 only in its header and its coverage. So a store is migrated
// one recipient at a time, as each one's coverage is next saved, and may hold records of both for as long as it likes.

// migration turns coverage of version 1 into today's.
type migration struct {
	// contracts is the answer for this fingerprint, which was the last one to be looked up.
	fingerprint string
	contracts   uint32
}

// upgrade completes a record of version 1, and reports whether it could carry over the ledgers that it covers.
// It cannot while one of the contracts that they were scanned for is not listed.
func (m *migration) upgrade(c *coverageRecord, a *Account, contracts *Contracts) (isWhole bool) {
	lastCovered := c.forAll.Extent().To
	a.FormerTop = max(a.FormerTop, lastCovered)
	c.lastMark, c.closedBy = chain.Vet(c.lastMark, lastCovered)
	// This too may have been a tip that was false. The time still holds for the ledgers that are covered.
	c.Imported.Ledger = min(c.Imported.Ledger, lastCovered)
	c.Start.IsDeclared = !c.Start.Earliest || c.Start.Time != 0
	if !c.Start.IsDeclared {
		c.Edge.Claimed = c.Reach
	}

	if a.formerContracts != m.fingerprint {
		m.fingerprint = a.formerContracts
		m.contracts = contracts.withFingerprint(a.formerContracts)
	}
	scannedFor := m.contracts
	if isUnnamed := contracts.Listed[0].ID == ""; isUnnamed {
		scannedFor = 1
	}
	c.Covered = make(Spans, len(contracts.Listed))
	for i := range c.Covered {
		if scannedFor&(1<<i) != 0 {
			c.Covered[i] = c.forAll
		}
	}
	return scannedFor != 0
}
