package devnet

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"
	"github.com/stellar/go-stellar-sdk/xdr"
)

// latestLedger answers getLatestLedger. Its ledger is valid XDR, and holds padding in place of transactions.
func (v *view) latestLedger(padding uint) body {
	closeTime := v.CloseTime(v.Latest).Unix()
	header := xdr.LedgerHeader{
		LedgerVersion: protocolVersion, LedgerSeq: xdr.Uint32(v.Latest),
		ScpValue: xdr.StellarValue{CloseTime: xdr.TimePoint(closeTime)},
	}
	hash := sha256.Sum256(must(header.MarshalBinary()))
	filler := make(xdr.ScBytes, padding)
	ledger := xdr.LedgerCloseMeta{V: 2, V2: &xdr.LedgerCloseMetaV2{
		LedgerHeader: xdr.LedgerHeaderHistoryEntry{Hash: hash, Header: header},
		TxSet:        xdr.GeneralizedTransactionSet{V: 1, V1TxSet: &xdr.TransactionSetV1{}},
		EvictedKeys: []xdr.LedgerKey{{Type: xdr.LedgerEntryTypeContractData, ContractData: &xdr.LedgerKeyContractData{
			Contract: xdr.ScAddress{Type: xdr.ScAddressTypeScAddressTypeContract, ContractId: &xdr.ContractId{}},
			Key:      xdr.ScVal{Type: xdr.ScValTypeScvBytes, Bytes: &filler},
		}}},
	}}
	return body{must(json.Marshal(protocol.GetLatestLedgerResponse{
		Hash: hex.EncodeToString(hash[:]), ProtocolVersion: protocolVersion, Sequence: v.Latest, LedgerCloseTime: closeTime,
		LedgerHeader: must(xdr.MarshalBase64(header)), LedgerMetadata: must(xdr.MarshalBase64(ledger)),
	}))}
}
