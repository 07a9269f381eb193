package devnet

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"
	"github.com/stellar/go-stellar-sdk/strkey"
	"github.com/stellar/go-stellar-sdk/xdr"
)

func instanceKey(contract string) string {
	id := xdr.ContractId(strkey.MustDecode(strkey.VersionByteContract, contract))
	return must(xdr.MarshalBase64(xdr.LedgerKey{Type: xdr.LedgerEntryTypeContractData, ContractData: &xdr.LedgerKeyContractData{
		Contract:   xdr.ScAddress{Type: xdr.ScAddressTypeScAddressTypeContract, ContractId: &id},
		Key:        xdr.ScVal{Type: xdr.ScValTypeScvLedgerKeyContractInstance},
		Durability: xdr.ContractDataDurabilityPersistent,
	}}))
}

func getEntries(chain *Chain, keys ...string) (protocol.GetLedgerEntriesResponse, rpcError) {
	return call[protocol.GetLedgerEntriesResponse](&Server{Chain: chain}, "getLedgerEntries", `"keys":`+string(must(json.Marshal(keys))))
}

func TestWhichContractsExist(t *testing.T) {
	quiet, heard, absent := ContractID("quiet"), ContractID("heard"), ContractID("absent")
	chain, _ := Generate(Spec{Config: Config{Oldest: 10}, Ledgers: 10, Contracts: []string{quiet}})
	chain.Add(Event{Position: Position{Ledger: 10, Tx: 1}, Contract: heard})
	chain.DropBefore(15)
	existing := func() (contracts []string) {
		reply, failure := getEntries(chain, instanceKey(absent), instanceKey(Contract), instanceKey(quiet), instanceKey(heard))
		if failure.Code != 0 || reply.LatestLedger != chain.Latest() {
			t.Fatalf("got %+v, %v", reply, failure)
		}
		for _, entry := range reply.Entries {
			var data xdr.LedgerEntryData
			must(0, xdr.SafeUnmarshalBase64(entry.DataXDR, &data))
			contract := must(data.ContractData.Contract.String())
			if entry.KeyXDR != instanceKey(contract) || *entry.LiveUntilLedgerSeq <= reply.LatestLedger {
				t.Errorf("the entry of %s is %+v", contract, entry)
			}
			contracts = append(contracts, contract)
		}
		return contracts
	}
	if got := existing(); !slices.Equal(got, []string{Contract, quiet, heard}) {
		t.Errorf("got %v", got)
	}
	chain.Reset(Config{})
	if got := existing(); !slices.Equal(got, []string{Contract}) {
		t.Errorf("after a reset got %v", got)
	}
}

func TestLimitsOnLedgerKeys(t *testing.T) {
	var many []string
	for i := range maxLedgerKeys + 1 {
		many = append(many, instanceKey(ContractID(fmt.Sprint(i))))
	}
	for what, test := range map[string]struct {
		keys []string
		code int
	}{
		"as many as allowed": {many[1:], 0},
		"too many":           {many, -32602},
		"not XDR":            {[]string{"AAAA"}, -32602},
		"none":               {nil, -32603},
		"a repeated key":     {[]string{many[0], many[1], many[0]}, -32603},
	} {
		if _, failure := getEntries(chainOfTen(), test.keys...); failure.Code != test.code {
			t.Errorf("%s gave %v, want code %d", what, failure, test.code)
		}
	}
}
