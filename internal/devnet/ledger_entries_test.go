package devnet

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stellar/go-stellar-sdk/amount"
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

// served asks a server what an address holds.
func served(t *testing.T, server *Server, address string) (balances []Balance) {
	t.Helper()
	var account, trustline xdr.LedgerKey
	code, issuer, _ := strings.Cut(Asset, ":")
	must(0, account.SetAccount(xdr.MustAddress(address)))
	must(0, trustline.SetTrustline(xdr.MustAddress(address), xdr.MustNewCreditAsset(code, issuer).ToTrustLineAsset()))
	reply, failure := call[protocol.GetLedgerEntriesResponse](server, "getLedgerEntries",
		fmt.Sprintf(`"keys":[%q,%q]`, must(xdr.MarshalBase64(account)), must(xdr.MarshalBase64(trustline))))
	if failure.Code != 0 {
		t.Fatal(failure)
	}
	for _, entry := range reply.Entries {
		var data xdr.LedgerEntryData
		must(0, xdr.SafeUnmarshalBase64(entry.DataXDR, &data))
		if entry.KeyXDR != must(xdr.MarshalBase64(must(data.LedgerKey()))) || entry.LastModifiedLedger > reply.LatestLedger {
			t.Errorf("a wrong entry: %+v", entry)
		}
		if line, ok := data.GetTrustLine(); ok {
			balances = append(balances, Balance{line.Asset.ToAsset().StringCanonical(), amount.String(line.Balance)})
		} else {
			balances = append(balances, Balance{Native, amount.String(data.Account.Balance)})
		}
	}
	return balances
}

func TestPlantedPaymentsHaveBalances(t *testing.T) {
	spec := Spec{Seed: 3, Ledgers: 10, Payments: 6}
	chain, payments := Generate(spec)
	again, _ := Generate(spec)
	for n, payment := range payments {
		got := served(t, &Server{Chain: chain}, payment.StealthAddress)
		if len(got) != []int{1, 2, 1, 0, 0, 0}[n] || !slices.Equal(got, again.Balances(payment.StealthAddress)) {
			t.Errorf("payment %d holds %v", n, got)
		}
	}
	if got := served(t, &Server{Chain: chain, Lag: chain.Latest() - payments[1].Ledger + 1}, payments[1].StealthAddress); got != nil {
		t.Errorf("a node that has yet to see the payment shows %v", got)
	}
}

func TestBalancesCanBeSetAndRemoved(t *testing.T) {
	chain, address := chainOfTen(), namedAccount("someone").Address()
	expect := func(lag uint32, want ...Balance) {
		t.Helper()
		if got := served(t, &Server{Chain: chain, Lag: lag}, address); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	expect(0)
	most, none := Balance{Native, "922337203685.4775807"}, Balance{Asset, "0.0000000"}
	chain.SetBalance(address, Native, most.Amount)
	chain.SetBalance(address, Asset, "0")
	expect(0, most, none)
	chain.Advance(1)
	chain.RemoveBalance(address, Asset)
	expect(0, most)
	chain.RemoveBalance(address, Native)
	expect(0)
	expect(1, most, none)
}
