package scan

import (
	"github.com/stealthscan/stealthscan/wasm/internal/bounds"
	"github.com/stealthscan/stealthscan/wasm/internal/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/roster"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

// olderHistory warns a resumed scan with no start that a lasting source goes back further than its checkpoint.
func olderHistory(r *roster.Roster, asked *bounds.Request) *fault.Warning {
	older := r.Best(func(m *roster.Member) bool {
		oldest := m.Facts().Oldest.Ledger
		return !m.Traits().Live && oldest != 0 && oldest < asked.Resumed.From
	})
	if older == nil || asked.From != 0 || asked.FromTime != 0 {
		return nil
	}
	oldest := older.Facts().Oldest.Ledger
	return &fault.Warning{Code: fault.OlderHistory, Source: older.Label, EarliestLedger: oldest, Message: "the packs go back to ledger " + text.Int(oldest) +
		", but the checkpoint covers only those from " + text.Int(asked.Resumed.From) + " on. To find earlier payments, scan with a new checkpoint"}
}

// startAhead warns a scan that will wait long for its first ledger.
func startAhead(r *roster.Roster, from uint32) *fault.Warning {
	const ledgerTime = 5000
	latest := r.Extent().To
	if latest == 0 || from <= latest+chain.FarBehind {
		return nil
	}
	warning := &fault.Warning{Code: fault.StartAhead, Message: "ledger " + text.Int(from) + " is " + text.Int(from-latest) + " ledgers after the latest, " +
		text.Int(latest) + ", so it will close in about " + text.Duration(int64(from-latest)*ledgerTime) + ". Waiting for it"}
	if text.LooksLikeDate(from) {
		warning.Remedy = fault.WriteDate
	}
	return warning
}
