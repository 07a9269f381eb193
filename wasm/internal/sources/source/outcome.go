package source

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
)

// Outcome is what came of a call. With no Trouble, it succeeded.
type Outcome struct {
	Trouble Trouble
	// Learned means that a call which failed has shown one of the server's limits, so that the next will fit better.
	Learned bool

	// Page is the ledgers that the reply proves, which may be any part of those asked for, or none.
	Page *Page
	// Draft is the start of the ledger that the reply ended in, or nil. It replaces the draft that the call was given.
	Draft *Draft
	// TookDraft means that the given draft's parts have moved to Page or Draft.
	TookDraft bool

	// Times are close times that the reply gave. For a CloseTime question, Searched is the last ledger that it looked at.
	Times    []event.Mark
	Searched uint32
	// Missing lists the contracts that do not exist, in answer to an Announcers question.
	Missing []string
	// Next are questions that the reply raises.
	Next    []Question
	Warning *fault.Warning
}

// Page is whole ledgers, with every announcement in them.
type Page struct {
	Ledgers   span.Span
	Contracts Contracts
	// Parts are in chain order.
	Parts []*event.Part
	// Skipped counts the ledgers that were known to be empty without being read.
	Skipped uint32
	// Times are close times of its own ledgers, in no order. They may be stored, since the page proves that those ledgers exist.
	Times []event.Mark
	// Digests are the ledgers' transfers, if the source gives any: the host's account of them, which the core only hands back, or a file of an index.
	Digests []byte
}

// Draft is the start of a ledger that is too crowded for one reply. Nothing in it is
// reported until the ledger is whole, so any source can take that ledger from its beginning.
type Draft struct {
	Ledger uint32
	Parts  []*event.Part
	// Place is where the parts end, in the terms of the kind of source that read them.
	Place any
}
