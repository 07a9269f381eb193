package host

import (
	"context"
	"net/http"
	"strconv"
	"strings"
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

	// Contracts are the announcers, as in Options. The list may differ from one opening to the next. An id may be followed
	// by an @ and a ledger or a date before which that announcer did not exist, as in "C…@2026-03-31".
	Contracts []string

	// These are as in Options.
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

	// Transfers fills in each payment's Transfers and Funds from an index, and names no address to anyone. It is off by default.
	Transfers *TransferOptions
	// Balances fills in each payment's Funds by asking a server about its address. It is off by default.
	Balances *BalanceOptions

	// OnPayment is given each stored payment, one at a time, until it returns nil for it, also after a restart.
	// A crash before that is stored repeats the payment, so credit each StealthAddress once. Close cancels ctx.
	OnPayment func(ctx context.Context, p InboxPayment) error
	// OnTransfer is given each transfer of the kind TransferReceived in the same way, so credit each ID once. It needs Transfers.
	// It gets only XLM and the Assets listed there, and no money that one of the inbox's own addresses has moved.
	OnTransfer func(ctx context.Context, t Transfer) error
	// HandoverTimeout is how long either handler may take. Its ctx then ends, and the item stays owed. Zero means a minute.
	HandoverTimeout time.Duration
}

// TransferOptions say where to read what payments were paid.
type TransferOptions struct {
	// Packs is the URL or the folder of packs that were indexed with transfers. It is trusted about money. Headers may name it.
	Packs string
	// Assets are those that OnTransfer gets beside XLM. Each is CODE:ISSUER.
	Assets []string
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
		Transfers:   (*source.Transfers)(o.Transfers),
		Headers:     o.Headers,
		HTTPClient:  o.HTTPClient,
		Concurrency: o.Concurrency,
		Prefetch:    o.Prefetch,
		Timeout:     o.Timeout,
	}
}

// AddOptions say where some recipients' history starts. Set at most one Since field. With none, a stored
// recipient keeps its start, and a new one gets the checkpoint's, or the earliest. Only Rescan moves a start later.
type AddOptions struct {
	SinceLedger uint32
	SinceTime   time.Time
	// SinceNow is for new keys. One that is added as the inbox opens may have been paid since its last run, so it starts where that stopped.
	SinceNow bool
	// SinceEarliest asks for all that the sources hold.
	SinceEarliest bool

	// Since holds a start for some keys, by Key.MetaAddress as it is given, in place of the one above.
	// It is text, as in a key file: a ledger, a date such as 2026-03-31, an RFC 3339 time, now or earliest.
	Since map[string]string
	// Names holds what to call recipients, by Key.MetaAddress as it is given.
	Names map[string]string

	// Checkpoint moves a scan of the same keys into the inbox, with no rescan.
	Checkpoint string
	// Matches must be all that the scan found up to Checkpoint: any that is left out
	// is lost, since its ledger is not scanned again. OnPayment is not called for these.
	Matches []Match
}

func (o *AddOptions) history() (inbox.History, error) {
	var starts []string
	if o.SinceLedger != 0 {
		starts = append(starts, strconv.FormatUint(uint64(o.SinceLedger), 10))
	}
	if !o.SinceTime.IsZero() {
		starts = append(starts, time.Unix(driver.UnixTime(o.SinceTime), 0).UTC().Format(time.RFC3339))
	}
	if o.SinceNow {
		starts = append(starts, "now")
	}
	if o.SinceEarliest {
		starts = append(starts, "earliest")
	}
	if len(starts) > 1 {
		return inbox.History{}, invalidArgument("the start is given in two ways. Set one of SinceLedger, SinceTime, SinceNow and SinceEarliest")
	}
	history := inbox.History{Since: strings.Join(starts, ""), OwnSince: o.Since, Checkpoint: o.Checkpoint}
	if o.Checkpoint != "" || len(o.Matches) > 0 {
		// The list is never nil, since the core must be told that a scan found nothing.
		history.Matches = append([]Match{}, o.Matches...)
	}
	return history, nil
}
