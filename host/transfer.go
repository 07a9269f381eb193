package host

import "time"

// Transfer is money that moved to or from a payment.
type Transfer struct {
	// ID is the same from every index, for ever.
	ID   string       `json:"id"`
	Kind TransferKind `json:"kind"`
	// Asset is "native" for XLM, or CODE:ISSUER.
	Asset string `json:"asset"`
	// Amount is exact, with seven decimals, and is never negative.
	Amount string `json:"amount"`
	// StealthAddress is the payment's. MetaAddress and Name are its recipient's.
	StealthAddress string `json:"stealthAddress"`
	MetaAddress    string `json:"metaAddress"`
	Name           string `json:"name,omitzero"`
	// Ledger is the one in which it moved, and Time is when that closed.
	Ledger uint32    `json:"ledger"`
	Time   time.Time `json:"time"`
	// Counterparty is the operation's source for money that came in, and its destination for money that left, where there is one.
	Counterparty string `json:"counterparty,omitzero"`
	// Memo is the transaction's, or nil.
	Memo *Memo `json:"memo,omitzero"`
	// Revocable means that the issuer can claw the money back.
	Revocable bool `json:"revocable,omitzero"`
}

// TransferKind says which way money moved.
type TransferKind string

const (
	// TransferReceived is money that became the address's: its balance rose, or a claimable balance was made that it alone can claim, with no condition.
	TransferReceived TransferKind = "received"
	// TransferOffered is a claimable balance that has a condition or another claimant. Claiming it gives a TransferReceived.
	TransferOffered TransferKind = "offered"
	// TransferSent is money that left the address, or was clawed back. A fee is not a transfer.
	TransferSent TransferKind = "sent"
)

// Memo is a transaction's memo. Whoever sent the transaction chose it, so treat it as text and nothing more.
type Memo struct {
	// Type is "text", "id", "hash" or "return".
	Type string `json:"type"`
	// Value is the text, the id in decimal, or the hash in hex.
	Value string `json:"value"`
}

// PartialReason says why a payment's transfers may lack some.
type PartialReason string

const (
	// PartialCapped means that the address has more transfers than the index publishes, so some are hidden.
	PartialCapped PartialReason = "capped"
	// PartialOldAccount means that its account was opened before the index's memory.
	PartialOldAccount PartialReason = "old_account"
	// PartialUnseenBalance means that it claimed or lost a balance whose creation the index did not see.
	PartialUnseenBalance PartialReason = "unseen_balance"
	// PartialBeforeIndex means that it was announced before the index began, or soon after that lost its memory.
	PartialBeforeIndex PartialReason = "before_index"
	// PartialIndexGap means that the index lacks some ledgers since its announcement.
	PartialIndexGap PartialReason = "index_gap"
	// PartialUnread means that the index has yet to be read for it, as during a rescan.
	PartialUnread PartialReason = "unread"
)
