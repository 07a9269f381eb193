package devnet

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/devnet/closemeta"
)

const (
	defaultLedgers = 50
	mostLedgers    = 200
	// nextProtocol is one that no release knows.
	nextProtocol = 99
)

func (s *Server) getLedgers(v view, params json.RawMessage) (body, *rpcError) {
	var request protocol.GetLedgersRequest
	if failure := readParams(params, &request); failure != nil {
		return nil, failure
	}
	held := v
	if s.LakeBehind {
		held = s.Chain.view()
	}
	start, limit, failure := readLedgersRequest(request, held.Oldest, v.Latest, cmp.Or(s.LedgerLimit, mostLedgers))
	if failure != nil {
		return nil, failure
	}

	reply := protocol.GetLedgersResponse{
		LatestLedger: v.Latest, LatestLedgerCloseTime: v.CloseTime(v.Latest).Unix(),
		OldestLedger: v.Oldest, OldestLedgerCloseTime: v.CloseTime(v.Oldest).Unix(),
	}
	for sequence := start; sequence <= min(start+limit-1, v.Latest); sequence++ {
		format := closemeta.Format{PubnetSized: s.PubnetSized}
		if s.Undecodable != nil && s.Undecodable(sequence) {
			format.Undecodable = true
			format.Protocol = nextProtocol
		}
		meta := format.Bytes(held.ledger(sequence, false))
		hash := closemeta.Hash(v.Passphrase, sequence)
		header := must(xdr.LedgerCloseMetaView(meta).LedgerHeader()).MustRaw()
		reply.Ledgers = append(reply.Ledgers, protocol.LedgerInfo{
			Hash: hex.EncodeToString(hash[:]), Sequence: sequence, LedgerCloseTime: v.CloseTime(sequence).Unix(),
			LedgerHeader: base64.StdEncoding.EncodeToString(header), LedgerMetadata: base64.StdEncoding.EncodeToString(meta),
		})
		reply.Cursor = fmt.Sprint(sequence)
	}
	return body{must(json.Marshal(reply))}, nil
}

func readLedgersRequest(request protocol.GetLedgersRequest, oldest, latest uint32, most uint) (start, limit uint32, _ *rpcError) {
	page := cmp.Or(request.Pagination, &protocol.LedgerPaginationOptions{})
	start = request.StartLedger
	if page.Cursor != "" {
		last, err := strconv.ParseUint(page.Cursor, 10, 31)
		if err != nil || start != 0 {
			return 0, 0, &rpcError{Code: codeInvalidParams, Message: "the cursor must be a ledger, and cannot go with startLedger"}
		}
		start = uint32(last) + 1
	}
	switch {
	case request.Format == protocol.FormatJSON:
		return 0, 0, errXDRAlone
	case page.Limit > most:
		return 0, 0, &rpcError{Code: codeInvalidRequest, Message: fmt.Sprint("limit must not exceed ", most)}
	case start < oldest || start > latest:
		return 0, 0, &rpcError{Code: codeInvalidRequest, Message: fmt.Sprintf(
			"start ledger (%d) must be between the oldest ledger: %d and the latest ledger: %d for this rpc instance", start, oldest, latest)}
	}
	return start, uint32(cmp.Or(page.Limit, min(defaultLedgers, most))), nil
}
