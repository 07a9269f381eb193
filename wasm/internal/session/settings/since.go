package settings

import (
	"strings"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// Since is where some history begins. At most one field is set.
type Since struct {
	Ledger uint32
	// Time is in Unix seconds.
	Time          int64
	Now, Earliest bool
}

// ParseSince reads a ledger, a date, an RFC 3339 time, "now" or "earliest". Empty text is the zero value.
func ParseSince(written string) (since Since, ok bool) {
	written = text.Unpaste(written)
	switch {
	case written == "" || written == "now" || written == "earliest":
		return Since{Now: written == "now", Earliest: written == "earliest"}, true
	case len(written) == len("2026-03-31") && strings.Contains(written, "-"):
		// A date begins first where clocks are 14 hours ahead.
		written += "T00:00:00+14:00"
	}
	if since.Time, ok = text.ParseTime([]byte(written)); ok {
		// Zero would be no date.
		since.Time = max(since.Time, 1)
		return since, true
	}
	digits := json.Reader{Data: []byte(written + " ")}
	since.Ledger = digits.Uint32()
	return since, digits.Finish() && since.Ledger > 0 && since.Ledger <= eventid.MaxLedger
}
