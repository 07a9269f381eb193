package rpc

import (
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// MaxKeys is the most that one getLedgerEntries request may have.
const MaxKeys = event.MaxEntries

// Entries answers a request for ledger entries.
type Entries struct {
	// Ledger is the ledger at which the node read the entries.
	Ledger uint32
	// Data has each key's LedgerEntryData as XDR, or nil if there is no such entry.
	Data [][]byte
}

// AskEntries asks a server for the entries of some distinct LedgerKeys, which are XDR.
// The function take gets a sound answer, and may still find fault with it.
func AskEntries(keys []string, take func(Entries) source.Outcome) source.Call {
	encoded := make([]string, len(keys))
	for i, key := range keys {
		encoded[i] = text.Base64(key)
	}
	payload := requestBody(1, "getLedgerEntries", `{"keys":["`+strings.Join(encoded, `","`)+`"]}`)
	return ask(newAnswer(&server{}), payload, func(reply *event.Reply) source.Outcome {
		if reply.IsError {
			return source.Outcome{Trouble: refusalIn(reply).trouble()}
		}
		if reply.Entries == nil || reply.Latest.Ledger == 0 {
			return source.Outcome{Trouble: source.Contradiction("it has no list of entries, or no ledger")}
		}
		entries := Entries{Ledger: reply.Latest.Ledger, Data: make([][]byte, len(keys))}
		for _, entry := range reply.Entries {
			at := slices.Index(encoded, entry.Key)
			data, ok := text.AppendBase64Decoded([]byte{}, []byte(entry.Data))
			awaited := at >= 0 && entries.Data[at] == nil
			if !awaited || !ok {
				return source.Outcome{Trouble: source.Contradiction("an entry was not asked for, or cannot be read")}
			}
			entries.Data[at] = data
		}
		return take(entries)
	})
}

// askAnnouncers finds the contracts that do not exist, by looking up their instances.
// A node lists an archived instance too, so an archived contract is not taken for a missing one.
func askAnnouncers(contracts []string) source.Call {
	// These are the XDR discriminants in the LedgerKey of a contract's instance.
	const (
		contractData    = "\x00\x00\x00\x06"
		contractAddress = "\x00\x00\x00\x01"
		instance        = "\x00\x00\x00\x14"
		persistent      = "\x00\x00\x00\x01"
	)
	var keys []string
	for _, contract := range contracts {
		id, _ := text.DecodeStrkey(text.Contract, []byte(contract))
		keys = append(keys, contractData+contractAddress+string(id[:])+instance+persistent)
	}
	call := AskEntries(keys, func(entries Entries) source.Outcome {
		var outcome source.Outcome
		for i, contract := range contracts {
			if entries.Data[i] == nil {
				outcome.Missing = append(outcome.Missing, contract)
			}
		}
		return outcome
	})
	// The answer is only advice, so a node that cannot give it is not at fault.
	judge := call.Close
	call.Close = func(end fetch.Ending) source.Outcome {
		if outcome := judge(end); outcome.Trouble.Cure == source.None {
			return outcome
		}
		return source.Outcome{Trouble: source.Trouble{Cure: source.Moot}}
	}
	return call
}
