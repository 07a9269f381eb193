package stream

import (
	"strconv"

	"github.com/stealthscan/stealthscan/internal/eventid"
)

// repeats notices when one transaction announces a payment twice.
// A transaction's announcements come together, so only the latest transaction is remembered.
type repeats struct {
	transaction string
	// seen has the payments of that transaction's matches.
	seen map[payment]bool
}

type payment struct {
	metaAddress    string
	stealthAddress string
}

// record takes note of a match, and reports whether its transaction has already had one for the same payment.
func (r *repeats) record(f Fields, metaAddress string) (isRepeat bool) {
	transaction := transactionOf(f)
	if transaction == "" {
		return false
	}
	if transaction != r.transaction {
		r.transaction = transaction
		r.seen = map[payment]bool{}
	}
	p := payment{metaAddress: metaAddress, stealthAddress: f.StealthAddress}
	if r.seen[p] {
		return true
	}
	r.seen[p] = true
	return false
}

// transactionOf names an announcement's transaction, or is empty if the announcement does not say.
func transactionOf(f Fields) string {
	if id, ok := eventid.Parse(f.ID); ok {
		return strconv.FormatUint(id.Transaction(), 10)
	}
	return f.TxHash
}
