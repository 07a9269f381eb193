package devnet

import (
	"encoding/hex"
	"encoding/json"
	"time"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/devnet/accounts"
)

func readEnvelope(params json.RawMessage) (envelope xdr.TransactionEnvelope, failure *rpcError) {
	var request protocol.SendTransactionRequest
	switch failure = readParams(params, &request); {
	case failure != nil:
	case request.Format == protocol.FormatJSON:
		failure = errXDRAlone
	case xdr.SafeUnmarshalBase64(request.Transaction, &envelope) != nil:
		failure = &rpcError{Code: codeInvalidParams, Message: "invalid_xdr", Data: "transaction must be a TransactionEnvelope, in base64"}
	}
	return envelope, failure
}

func (v *view) simulateTransaction(params json.RawMessage) (body, *rpcError) {
	envelope, failure := readEnvelope(params)
	if failure != nil {
		return nil, failure
	}
	reply := protocol.SimulateTransactionResponse{LatestLedger: v.Latest}
	ops := envelope.Operations()
	if len(ops) != 1 || ops[0].Body.InvokeHostFunctionOp == nil || envelope.Memo().Type != xdr.MemoTypeMemoNone {
		reply.Error = "only a transaction with one invokeHostFunction operation and no memo can be simulated"
	} else if _, err := v.invoke(*ops[0].Body.InvokeHostFunctionOp); err != nil {
		reply.Error = err.Error()
	} else {
		void := must(xdr.MarshalBase64(xdr.ScVal{Type: xdr.ScValTypeScvVoid}))
		reply.TransactionDataXDR = must(xdr.MarshalBase64(xdr.SorobanTransactionData{ResourceFee: accounts.ResourceFee}))
		reply.MinResourceFee = accounts.ResourceFee
		reply.Results = []protocol.SimulateHostFunctionResult{{AuthXDR: &[]string{}, ReturnValueXDR: &void}}
	}
	return body{must(json.Marshal(reply))}, nil
}

func (v *view) sendTransaction(validator *Validator, params json.RawMessage) (body, *rpcError) {
	envelope, failure := readEnvelope(params)
	if failure != nil {
		return nil, failure
	}
	r := validator.submit(envelope, time.Now())
	reply := protocol.SendTransactionResponse{
		Status: "PENDING", Hash: hex.EncodeToString(r.Hash[:]), LatestLedger: v.Latest, LatestLedgerCloseTime: v.CloseTime(v.Latest).Unix(),
	}
	if r.repeated {
		reply.Status = "DUPLICATE"
	} else if !r.Included {
		reply.Status, reply.ErrorResultXDR = "ERROR", must(xdr.MarshalBase64(r.Result))
	}
	return body{must(json.Marshal(reply))}, nil
}

func (v *view) getTransaction(validator *Validator, params json.RawMessage) (body, *rpcError) {
	var request protocol.GetTransactionRequest
	if failure := readParams(params, &request); failure != nil {
		return nil, failure
	}
	if request.Format == protocol.FormatJSON {
		return nil, errXDRAlone
	}
	hash, err := hex.DecodeString(request.Hash)
	if err != nil || len(hash) != 32 {
		return nil, &rpcError{Code: codeInvalidParams, Message: "hash must be 64 hex digits"}
	}
	reply := protocol.GetTransactionResponse{
		LatestLedger: v.Latest, LatestLedgerCloseTime: v.CloseTime(v.Latest).Unix(),
		OldestLedger: v.Oldest, OldestLedgerCloseTime: v.CloseTime(v.Oldest).Unix(),
	}
	reply.Status, reply.TransactionHash = protocol.TransactionStatusNotFound, request.Hash
	if r, known := validator.receiptOf([32]byte(hash)); known && v.Oldest <= r.Ledger && r.Ledger <= v.Latest {
		reply.Status = protocol.TransactionStatusFailed
		if r.Result.Successful() {
			reply.Status = protocol.TransactionStatusSuccess
		}
		reply.Ledger, reply.LedgerCloseTime, reply.ApplicationOrder = r.Ledger, v.CloseTime(r.Ledger).Unix(), 1
		reply.FeeBump = r.Envelope.IsFeeBump()
		reply.EnvelopeXDR, reply.ResultXDR = must(xdr.MarshalBase64(r.Envelope)), must(xdr.MarshalBase64(r.Result))
		reply.ResultMetaXDR = must(xdr.MarshalBase64(r.Meta()))
	}
	return body{must(json.Marshal(reply))}, nil
}
