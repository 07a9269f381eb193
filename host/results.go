package host

import (
	"encoding/hex"
	"time"
)

// Hex is bytes that read and print as hexadecimal text.
type Hex []byte

func (h Hex) String() string { return hex.EncodeToString(h) }

// MarshalText implements encoding.TextMarshaler.
func (h Hex) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hex) UnmarshalText(text []byte) error {
	decoded, err := hex.AppendDecode(Hex{}, text)
	*h = decoded
	return err
}

// Announcement is one event of an announcer contract. A field that the source
// cannot give is zero. Scanning needs SchemeID, StealthAddress, EphemeralPubKey and Metadata.
type Announcement struct {
	// ID is the event's id in Stellar RPC. It is the same from every source, and sorts in chain order.
	ID             string    `json:"id,omitzero"`
	Ledger         uint32    `json:"ledger,omitzero"`
	LedgerClosedAt time.Time `json:"ledgerClosedAt,omitzero"`
	TxHash         string    `json:"txHash,omitzero"`
	ContractID     string    `json:"contractId,omitzero"`
	SchemeID       uint32    `json:"schemeId"`
	// StealthAddress is the G… account that was paid.
	StealthAddress string `json:"stealthAddress"`
	// Caller is who announced. Scanner.Fetch sets it and Scanner.Scan does not.
	Caller          string `json:"caller,omitzero"`
	EphemeralPubKey Hex    `json:"ephemeralPubKey"`
	// Metadata starts with the view tag.
	Metadata Hex `json:"metadata,omitzero"`
	// Unverified marks an announcement found by searching a ledger that could not
	// be decoded. It may come from a failed transaction, and has no ID or TxHash.
	Unverified bool `json:"unverified,omitzero"`
}

// Match is an announcement whose stealth address belongs to a recipient.
// It proves ownership of the address, not that the address holds funds.
type Match struct {
	Announcement
	// MetaAddress names the recipient.
	MetaAddress string `json:"metaAddress"`
}

// Progress is how far a scan has come. Counts cover this run alone.
type Progress struct {
	// FromLedger and ToLedger are the range of this run: zero until it is known.
	// FromLedger is ToLedger+1 when a checkpoint left nothing to scan.
	FromLedger uint32 `json:"fromLedger"`
	ToLedger   uint32 `json:"toLedger"`
	// ToLedgerClosedAt is when ToLedger closed, if a source has said. An old one shows a source that is behind.
	ToLedgerClosedAt time.Time `json:"toLedgerClosedAt,omitzero"`
	// CompleteLedger ends the unbroken run of scanned ledgers from FromLedger.
	CompleteLedger uint32 `json:"completeLedger"`
	// Ledgers counts the ledgers scanned, in any order. SkippedLedgers is the part
	// of them that packs showed to hold no announcement.
	Ledgers        int64 `json:"ledgers"`
	SkippedLedgers int64 `json:"skippedLedgers"`
	// ResumedLedgers counts the ledgers before FromLedger that the checkpoint covers.
	ResumedLedgers int64 `json:"resumedLedgers"`
	// LedgersPerSecond and SkippedLedgersPerSecond are Ledgers and SkippedLedgers over Elapsed.
	LedgersPerSecond        float64 `json:"ledgersPerSecond"`
	SkippedLedgersPerSecond float64 `json:"skippedLedgersPerSecond"`
	// Following is set once a scan that follows the chain has caught up.
	Following bool `json:"following"`

	// Announcements counts all that were seen. Malformed and UnknownScheme count those that were skipped.
	Announcements int64 `json:"announcements"`
	Malformed     int64 `json:"malformed"`
	UnknownScheme int64 `json:"unknownScheme"`
	Matches       int64 `json:"matches"`

	Requests int64 `json:"requests"`
	Retries  int64 `json:"retries"`
	Bytes    int64 `json:"bytes"`
	// QueueDepth is the number of requests in flight, and PeakQueueDepth the most so far.
	QueueDepth     int `json:"queueDepth"`
	PeakQueueDepth int `json:"peakQueueDepth"`

	// Elapsed is the time since the scan began.
	Elapsed time.Duration `json:"elapsed"`
	// Waiting is the time with nothing to do but wait for a source.
	Waiting time.Duration `json:"waiting"`
	// Unpacking, Decoding and Matching are summed over cores, so they can exceed Elapsed.
	Unpacking time.Duration `json:"unpacking"`
	Decoding  time.Duration `json:"decoding"`
	Matching  time.Duration `json:"matching"`
	// Handling is the time spent in the caller's loop and callbacks.
	Handling time.Duration `json:"handling"`
}
