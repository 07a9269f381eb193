package source

import (
	"bytes"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// Whole ledgers are read by the host, since the module has no room for zstd and Stellar's XDR.
const (
	// MaxHostResult bounds the host's account of one object or reply, which cannot be asked for in parts.
	MaxHostResult = 256 << 20
	// DigestMemory is the bytes of digests that may be in flight or wait for an earlier ledger. It is about 500 of pubnet's.
	DigestMemory = 64 << 20
)

// MalformedResult is the trouble with such an account that cannot be read.
var MalformedResult = Trouble{Cure: Damaged, Cause: "the host's account of it is malformed or too large"}

// ContractKeys returns the contracts as the host searches for them.
func (env *Env) ContractKeys() (keys [][32]byte) {
	for _, contract := range env.Contracts {
		key, _ := text.DecodeStrkey(text.Contract, []byte(contract))
		keys = append(keys, key)
	}
	return keys
}

// OutcomeOf turns the host's account of some whole ledgers into the page of a piece of them.
func (env *Env) OutcomeOf(piece span.Span, result *wire.LakeResult) Outcome {
	page := &Page{Ledgers: piece, Digests: bytes.Clone(result.Digests)}
	if len(result.Events) > 0 {
		part := &event.Part{Ledgers: piece, Batch: env.Pool.Get(env.Keep), Whole: true}
		if !event.ReadLakeEvents(result.Events, event.FilterFor(env.Contracts, piece), part.Batch) {
			env.Parts.Discard(part)
			return Outcome{Trouble: MalformedResult}
		}
		page.Parts = append(page.Parts, part)
		env.Parts.Changed(part)
	}
	return Outcome{Page: page, Times: result.Times, Warning: env.warnIfUndecoded(result.Undecoded)}
}

// warnIfUndecoded returns a warning, or nil, about a ledger that the host could not decode. Zero means no ledger.
// Only the first few ledgers are named, because after a protocol upgrade every ledger may fail.
func (env *Env) warnIfUndecoded(ledger uint32) *fault.Warning {
	const named = 5
	if ledger == 0 || env.undecoded > named {
		return nil
	}
	env.undecoded++
	if env.undecoded > named {
		return &fault.Warning{Code: fault.Undecoded, Message: "more ledgers could not be decoded, and are not named"}
	}
	message := "ledger " + text.Int(ledger) +
		" could not be decoded, so its bytes were searched, and its matches are unverified. A newer stealthscan may read it"
	return &fault.Warning{Code: fault.Undecoded, MissingFrom: ledger, MissingTo: ledger, Message: message}
}
