package devnet

import (
	"encoding/json"
	"fmt"
	"slices"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/devnet/accounts"
)

const maxLedgerKeys = 200

// getLedgerEntries knows accounts, trustlines, claimable balances and contracts' instances. Like any entry that does not exist, other kinds are left out.
func (v *view) getLedgerEntries(params json.RawMessage) (body, *rpcError) {
	keys, failure := readLedgerKeys(params)
	if failure != nil {
		return nil, failure
	}
	reply := protocol.GetLedgerEntriesResponse{Entries: []protocol.LedgerEntryResult{}, LatestLedger: v.Latest}
	for _, key := range keys {
		if v.hasInstance(key) {
			reply.Entries = append(reply.Entries, v.instanceEntry(key))
		} else if entry, exists := v.balanceEntry(key); exists {
			reply.Entries = append(reply.Entries, entry)
		}
	}
	return body{must(json.Marshal(reply))}, nil
}

func readLedgerKeys(params json.RawMessage) ([]xdr.LedgerKey, *rpcError) {
	var request protocol.GetLedgerEntriesRequest
	if failure := readParams(params, &request); failure != nil {
		return nil, failure
	}
	switch distinct := slices.Compact(slices.Sorted(slices.Values(request.Keys))); {
	case request.Format == protocol.FormatJSON:
		return nil, errXDRAlone
	case len(request.Keys) > maxLedgerKeys:
		return nil, &rpcError{Code: codeInvalidParams, Message: fmt.Sprintf("key count (%d) exceeds maximum supported (%d)", len(request.Keys), maxLedgerKeys)}
	case len(request.Keys) == 0, len(distinct) < len(request.Keys):
		// Stellar RPC passes these on to stellar-core, and reports its refusal as a failure of its own.
		return nil, &rpcError{Code: codeInternal, Message: "could not query captive core: the keys are missing or repeated"}
	}
	keys := make([]xdr.LedgerKey, len(request.Keys))
	for i, encoded := range request.Keys {
		if xdr.SafeUnmarshalBase64(encoded, &keys[i]) != nil {
			return nil, &rpcError{Code: codeInvalidParams, Message: fmt.Sprintf("cannot unmarshal key value %s at index %d", encoded, i)}
		}
	}
	return keys, nil
}

func (v *view) balanceEntry(key xdr.LedgerKey) (protocol.LedgerEntryResult, bool) {
	name, known := accounts.KeyOf(key)
	entry, exists := v.books.open().Get(name, v.Latest)
	if !known || !exists {
		return protocol.LedgerEntryResult{}, false
	}
	return protocol.LedgerEntryResult{
		KeyXDR: must(xdr.MarshalBase64(key)), DataXDR: must(xdr.MarshalBase64(entry.XDR(name))), LastModifiedLedger: entry.Modified,
	}, true
}

func (v *view) hasInstance(key xdr.LedgerKey) bool {
	data, isContractData := key.GetContractData()
	if !isContractData || data.Key.Type != xdr.ScValTypeScvLedgerKeyContractInstance || data.Durability != xdr.ContractDataDurabilityPersistent {
		return false
	}
	contract, err := data.Contract.String()
	return err == nil && v.hasContract(contract)
}

func (v *view) instanceEntry(key xdr.LedgerKey) protocol.LedgerEntryResult {
	code := xdr.ContractExecutable{Type: xdr.ContractExecutableTypeContractExecutableWasm, WasmHash: &xdr.Hash{}}
	entry := xdr.LedgerEntryData{Type: xdr.LedgerEntryTypeContractData, ContractData: &xdr.ContractDataEntry{
		Contract: key.ContractData.Contract, Key: key.ContractData.Key, Durability: key.ContractData.Durability,
		Val: xdr.ScVal{Type: xdr.ScValTypeScvContractInstance, Instance: &xdr.ScContractInstance{Executable: code}},
	}}
	return protocol.LedgerEntryResult{
		KeyXDR: must(xdr.MarshalBase64(key)), DataXDR: must(xdr.MarshalBase64(entry)),
		LastModifiedLedger: v.Oldest, LiveUntilLedgerSeq: new(v.Latest + Week),
	}
}
