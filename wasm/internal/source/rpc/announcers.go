package rpc

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/source"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

// instanceKey returns the LedgerKey of a contract's instance, as base64 XDR.
func instanceKey(contract string) string {
	const (
		contractData, contractAddress = "\x00\x00\x00\x06", "\x00\x00\x00\x01"
		instance, persistent          = "\x00\x00\x00\x14", "\x00\x00\x00\x01"
	)
	id, _ := text.DecodeStrkey(text.Contract, []byte(contract))
	return base64.StdEncoding.EncodeToString([]byte(contractData + contractAddress + string(id[:]) + instance + persistent))
}

// askAnnouncers looks the contracts up. A node leaves out an entry that does not exist, and lists one that is archived.
func askAnnouncers(s *server) source.Call {
	var keys []string
	for _, contract := range s.env.Contracts {
		keys = append(keys, instanceKey(contract))
	}
	answer := newAnswer(s)
	payload := requestBody(1, "getLedgerEntries", `{"keys":["`+strings.Join(keys, `","`)+`"]}`)
	return source.Call{Method: wire.Post, Payload: payload, Reader: answer, Close: func(end fetch.Ending) (outcome source.Outcome) {
		if t := answer.finish(end); t.Cure != source.None || answer.Reply.IsError || answer.Reply.Latest.Ledger == 0 || answer.Reply.HasEvents {
			return source.Outcome{Trouble: source.Trouble{Cure: source.Moot}}
		}
		for i, key := range keys {
			if !slices.Contains(answer.Reply.EntryKeys, key) {
				outcome.Missing = append(outcome.Missing, s.env.Contracts[i])
			}
		}
		return outcome
	}}
}
