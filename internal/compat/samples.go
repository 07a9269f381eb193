// Package compat describes the files that each release wrote, for the tests that open them.
// README.md says how releases are compared.
package compat

import "github.com/stealthscan/stealthscan/internal/devnet"

// The names within a release's folder of samples.
const (
	PlainKeys     = "keys.json"
	EncryptedKeys = "encrypted-keys.json"
	State         = "scan.state"
	Packs         = "packs"
	// Inbox is synced over the whole chain. The first release has none.
	Inbox = "inbox.db"
	// Payments is what the release printed for a scan of the whole chain.
	Payments = "payments.jsonl"
)

const (
	// Passphrase opens EncryptedKeys. Its é is one character.
	Passphrase = "caf\u00e9 au lait"
	// StateLedger is where the scan that wrote State ended.
	StateLedger = 1_060_000
)

// Chain returns the chain that the samples were made from. It must never change.
func Chain() *devnet.Generator {
	return devnet.NewGenerator(devnet.Spec{Announcements: 40, Payments: 8})
}
