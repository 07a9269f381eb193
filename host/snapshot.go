package host

import (
	"time"

	"github.com/stealthscan/stealthscan/host/internal/keys"
)

// InboxState says whether an inbox has every payment.
type InboxState string

const (
	// InboxSyncing means that there are ledgers left to scan.
	InboxSyncing InboxState = "syncing"
	// InboxSynced means that every recipient is covered from its start to the tip.
	InboxSynced InboxState = "synced"
	// InboxIncomplete means that the inbox is at the tip, but has gaps that no source can fill.
	InboxIncomplete InboxState = "incomplete"
	// InboxOffline means that a source which the inbox needs has been failing, or behind, for three seconds. The inbox keeps trying.
	InboxOffline InboxState = "offline"
	// InboxFailed means that the inbox fetches no more. Snapshot.Err says why.
	InboxFailed InboxState = "failed"
)

// Snapshot is an inbox at one moment. All that it shows is stored.
// It never changes, and shares memory with other snapshots: do not write to it.
type Snapshot struct {
	State InboxState
	// Err is an *Error if State is InboxFailed, and else nil.
	Err error
	// Progress is the part of all that is wanted that has been scanned, from 0 to 1.
	Progress float64
	// Tip is the newest ledger covered, or zero.
	Tip Tip
	// TransfersTip is the ledger up to which the payments' transfers are known, or zero.
	TransfersTip Tip
	// Recipients are those whose keys have been added, in that order.
	Recipients []Recipient
	// Payments has one for each stealth address, newest first.
	Payments []InboxPayment
	// Owed counts all that OnPayment and OnTransfer have yet to accept, and TransfersOwed the transfers among that.
	Owed, TransfersOwed int
	// Warnings are those that hold now.
	Warnings []Warning

	// network is the fingerprint of the store's passphrase. Only ReadInbox sets it.
	network string
}

// MayBeOf is false if ReadInbox found the store to be of another network than the one with this passphrase.
func (s *Snapshot) MayBeOf(passphrase string) bool {
	return s.network == "" || s.network == keys.Fingerprint(passphrase)
}

// Tip is a ledger and when it closed.
type Tip struct {
	Ledger uint32    `json:"ledger"`
	Time   time.Time `json:"time,omitzero"`
}

// Recipient is how far an inbox has come for one key. Ranges are inclusive.
type Recipient struct {
	MetaAddress string `json:"metaAddress"`
	Name        string `json:"name,omitzero"`
	// Covered is the ledgers that have been scanned, for every contract that is listed.
	Covered [][2]uint32 `json:"covered"`
	// Gaps is the ledgers since the recipient's start that no source has.
	Gaps [][2]uint32 `json:"gaps"`
	// CoveredSince is about when the first covered ledger closed, and GapTimes when the ends of each gap did. They are zero until a close time is known.
	CoveredSince time.Time      `json:"coveredSince,omitzero"`
	GapTimes     [][2]time.Time `json:"gapTimes,omitzero"`
}

// InboxPayment is a stealth address that belongs to a recipient, however often it was announced.
// Its Match is the earliest announcement, or the earliest verified one.
type InboxPayment struct {
	Match
	// Name is the recipient's, from AddOptions.Names.
	Name string `json:"name,omitzero"`
	// Announcements holds the ids of the announcements that named the address, earliest first. It stops at 100.
	Announcements []string `json:"announcements"`
	// Time is when the ledger closed. Packs give only an estimate.
	Time           time.Time `json:"time,omitzero"`
	TimeIsEstimate bool      `json:"timeIsEstimate,omitzero"`
	// Transfers are oldest first. The list is nil until the index covers the payment, and empty if nothing was paid. See InboxOptions.Transfers.
	Transfers []Transfer `json:"transfers,omitzero"`
	// TransfersArePartial means that the list may lack some, and WhyPartial then gives the reason.
	TransfersArePartial bool          `json:"transfersArePartial,omitzero"`
	WhyPartial          PartialReason `json:"whyPartial,omitzero"`
	// Funds is nil until the index has given it, or it has been looked up.
	Funds *Funds `json:"funds,omitzero"`
}

// Funds is what a payment's account held at a ledger.
type Funds struct {
	Account AccountState `json:"account"`
	Ledger  uint32       `json:"ledger"`
	// Balances is empty unless the account is open. XLM comes first, and an asset with no trustline is left out.
	Balances []Balance `json:"balances"`
	// Claimable are the claimable balances that name the address. Only an index knows them.
	Claimable []ClaimableBalance `json:"claimable,omitzero"`
}

// AccountState says whether a payment's account exists.
type AccountState string

const (
	// AccountOpen means that it does.
	AccountOpen AccountState = "open"
	// AccountAbsent does not mean unpaid: the funds may be in a claimable balance or a vault.
	AccountAbsent AccountState = "absent"
	// AccountClosed means that it was seen open, and is now gone.
	AccountClosed AccountState = "closed"
)

// Balance is an amount of an asset.
type Balance struct {
	// Asset is "native" for XLM, or CODE:ISSUER.
	Asset string `json:"asset"`
	// Amount is exact, with seven decimals, as in "12.5000000".
	Amount string `json:"amount"`
	// Frozen means that the issuer does not let it move, and Revocable that the issuer can claw it back.
	Frozen    bool `json:"frozen,omitzero"`
	Revocable bool `json:"revocable,omitzero"`
}

// ClaimableBalance is money that waits for an address to claim it.
type ClaimableBalance struct {
	// ID is 72 hex digits, as Stellar's SDKs take it.
	ID string `json:"id"`
	Balance
	// Offered means that it has a condition or another claimant, so it may never be the address's.
	Offered bool `json:"offered,omitzero"`
}

// Warning is what a person should know of an inbox that carries on.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}
