package host

import (
	"context"
	"net/http"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/inbox"
	"github.com/stealthscan/stealthscan/host/internal/source"
)

// InboxOptions say where an inbox looks, and where it keeps what it finds. It needs
// Store, Contracts, and at least one of RPC, Network, Packs, Lake and LakeReader.
type InboxOptions struct {
	// Store keeps the payments and the coverage. The inbox does not close it.
	Store Store

	// These are as in Options.
	Contracts   []string
	RPC         []string
	Network     string
	Passphrase  string
	Packs       []string
	Lake        string
	LakeReader  ObjectReader
	Headers     map[string]http.Header
	HTTPClient  *http.Client
	Tags        Tags
	Concurrency int
	Prefetch    int
	// Timeout scales how long a silent request is given before it counts as failed, and bounds RefreshBalances.
	// Zero means 30 seconds. It does not decide when the inbox is offline: see InboxOffline.
	Timeout time.Duration

	// Balances fills in each payment's Funds. It is off by default.
	Balances *BalanceOptions

	// OnPayment is given each stored payment, one at a time, until it returns nil for it, also after a restart.
	// A crash before that is stored repeats the payment, so credit each StealthAddress once. Close cancels ctx.
	OnPayment func(ctx context.Context, p InboxPayment) error
}

// BalanceOptions say where to look up what payments are worth.
type BalanceOptions struct {
	// RPC is the URL of a server, which learns that the payments' addresses belong together. Headers may name it.
	RPC string
	// Assets are looked up beside XLM. Each is CODE:ISSUER.
	Assets []string
}

// sources returns the options that say where to read.
func (o *InboxOptions) sources() source.Options {
	return source.Options{
		Contracts:   o.Contracts,
		Network:     o.Network,
		Passphrase:  o.Passphrase,
		RPC:         o.RPC,
		Packs:       o.Packs,
		Lake:        o.Lake,
		LakeReader:  o.LakeReader,
		Balances:    (*source.Balances)(o.Balances),
		Headers:     o.Headers,
		HTTPClient:  o.HTTPClient,
		Concurrency: o.Concurrency,
		Prefetch:    o.Prefetch,
		Timeout:     o.Timeout,
	}
}

// AddOptions say where some recipients' history starts. Set at most one Since field. With none, a stored
// recipient keeps its start, and a new one gets the checkpoint's, or the earliest. A start only ever moves earlier.
type AddOptions struct {
	SinceLedger uint32
	SinceTime   time.Time
	// SinceNow is for new keys, which nobody can have paid yet.
	SinceNow bool
	// SinceEarliest asks for all that the sources hold.
	SinceEarliest bool

	// Names holds what to call recipients, by Key.MetaAddress as it is given.
	Names map[string]string

	// Checkpoint moves a scan of the same keys into the inbox, with no rescan.
	Checkpoint string
	// Matches must be all that the scan found up to Checkpoint: any that is left out
	// is lost, since its ledger is not scanned again. OnPayment is not called for these.
	Matches []Match
}

func (o *AddOptions) history() (inbox.History, error) {
	history := inbox.History{
		SinceLedger: o.SinceLedger,
		SinceTime:   driver.UnixTime(o.SinceTime),
		Checkpoint:  o.Checkpoint,
	}
	if o.Checkpoint != "" || len(o.Matches) > 0 {
		// The list is never nil, since the core must be told that a scan found nothing.
		history.Matches = append([]Match{}, o.Matches...)
	}
	switch {
	case o.SinceNow && o.SinceEarliest:
		return inbox.History{}, invalidArgument("both SinceNow and SinceEarliest are set. Set one")
	case o.SinceNow:
		history.Since = "now"
	case o.SinceEarliest:
		history.Since = "earliest"
	}
	return history, nil
}
