package accounts

import (
	"strings"
	"testing"
	"time"

	"github.com/stellar/go-stellar-sdk/amount"
	"github.com/stellar/go-stellar-sdk/keypair"
	"github.com/stellar/go-stellar-sdk/network"
	"github.com/stellar/go-stellar-sdk/xdr"
)

var (
	alice, bob, issuer, nobody = keypair.Root("alice"), keypair.Root("bob"), keypair.Root("issuer"), keypair.Root("nobody")
	xlm, usd                   = xdr.MustNewNativeAsset(), xdr.MustNewCreditAsset("USD", issuer.Address())
)

func op(kind xdr.OperationType, value any) xdr.Operation {
	body, err := xdr.NewOperationBody(kind, value)
	if err != nil {
		panic(err)
	}
	return xdr.Operation{Body: body}
}

func muxed(key *keypair.Full) xdr.MuxedAccount { return xdr.MustMuxedAddress(key.Address()) }

func create(to *keypair.Full, decimal string) xdr.Operation {
	return op(xdr.OperationTypeCreateAccount, xdr.CreateAccountOp{Destination: xdr.MustAddress(to.Address()), StartingBalance: amount.MustParse(decimal)})
}

func pay(to *keypair.Full, asset xdr.Asset, decimal string) xdr.Operation {
	return op(xdr.OperationTypePayment, xdr.PaymentOp{Destination: muxed(to), Asset: asset, Amount: amount.MustParse(decimal)})
}

func trust(limit string) xdr.Operation {
	return op(xdr.OperationTypeChangeTrust, xdr.ChangeTrustOp{Line: usd.ToChangeTrustAsset(), Limit: amount.MustParse(limit)})
}

func merge(into *keypair.Full) xdr.Operation { return op(xdr.OperationTypeAccountMerge, muxed(into)) }

func by(source *keypair.Full, operation xdr.Operation) xdr.Operation {
	operation.SourceAccount = new(muxed(source))
	return operation
}

type (
	ops     = []xdr.Operation
	signers = []*keypair.Full
)

// Alice, Bob and the issuer begin with 10 XLM each, and Alice sends the transaction.
func TestTransactions(t *testing.T) {
	const untouched, feeAlone, twoFees = "10.0000000 10.0000000 -", "9.9999900 10.0000000 -", "9.9999800 10.0000000 -"
	one, now := ops{pay(bob, xlm, "1")}, time.Unix(1000, 0)
	call := op(xdr.OperationTypeInvokeHostFunction, xdr.InvokeHostFunctionOp{HostFunction: xdr.HostFunction{Type: xdr.HostFunctionTypeHostFunctionTypeUploadContractWasm, Wasm: new([]byte)}})
	prepared := func(tx *xdr.Transaction) {
		tx.Ext = xdr.TransactionExt{V: 1, SorobanData: &xdr.SorobanTransactionData{ResourceFee: ResourceFee}}
	}
	bounded := func(from, to xdr.TimePoint) func(*xdr.Transaction) {
		return func(tx *xdr.Transaction) {
			tx.Cond = xdr.NewPreconditionsWithTimeBounds(&xdr.TimeBounds{MinTime: from, MaxTime: to})
		}
	}
	for name, c := range map[string]struct {
		ops     ops
		signers signers
		alter   func(*xdr.Transaction)
		network string
		// result is part of the last operation's code, or else of the transaction's. balances are Alice's, Bob's and Nobody's.
		result, balances string
	}{
		"pay":                     {ops: one, result: "PaymentSuccess", balances: "8.9999900 11.0000000 -"},
		"pay oneself":             {ops: ops{pay(alice, xlm, "1")}, result: "PaymentSuccess", balances: feeAlone},
		"pay down to the reserve": {ops: ops{pay(bob, xlm, "8.99999")}, result: "PaymentSuccess", balances: "1.0000000 18.9999900 -"},
		"pay from the reserve":    {ops: ops{pay(bob, xlm, "8.9999901")}, result: "Underfunded", balances: feeAlone},
		"pay a negative amount":   {ops: ops{pay(bob, xlm, "-1")}, result: "Malformed", balances: feeAlone},
		"pay no account":          {ops: ops{one[0], pay(nobody, xlm, "1")}, result: "NoDestination", balances: twoFees},
		"create":                  {ops: ops{create(nobody, "1")}, result: "AccountSuccess", balances: "8.9999900 10.0000000 1.0000000"},
		"create with too little":  {ops: ops{create(nobody, "0.9999999")}, result: "LowReserve", balances: feeAlone},
		"create with too much":    {ops: ops{create(nobody, "9")}, result: "Underfunded", balances: feeAlone},
		"create again":            {ops: ops{create(bob, "1")}, result: "AlreadyExist", balances: feeAlone},
		"merge":                   {ops: ops{merge(bob)}, result: "MergeSuccess", balances: "- 19.9999900 -"},
		"merge into no account":   {ops: ops{merge(nobody)}, result: "MergeNoAccount", balances: feeAlone},
		"merge into oneself":      {ops: ops{merge(alice)}, result: "Malformed", balances: feeAlone},
		"merge twice":             {ops: ops{merge(bob), merge(bob)}, result: "OpNoAccount", balances: twoFees},
		"merge with a trustline":  {ops: ops{trust("5"), merge(bob)}, result: "HasSubEntries", balances: twoFees},
		"pay an untrusted asset":  {ops: ops{by(issuer, pay(bob, usd, "1"))}, signers: signers{alice, issuer}, result: "PaymentNoTrust", balances: feeAlone},
		"pay past a limit":        {ops: ops{trust("5"), by(issuer, pay(alice, usd, "6"))}, signers: signers{alice, issuer}, result: "LineFull", balances: twoFees},
		"drop a trustline in use": {
			ops: ops{trust("5"), by(issuer, pay(alice, usd, "5")), trust("0")}, signers: signers{alice, issuer}, result: "InvalidLimit", balances: "9.9999700 10.0000000 -",
		},
		"empty a trustline, drop it and merge": {
			ops:     ops{trust("5"), by(issuer, pay(alice, usd, "5")), pay(issuer, usd, "5"), trust("0"), merge(bob)},
			signers: signers{issuer, alice}, result: "MergeSuccess", balances: "- 19.9999500 -",
		},
		"call":                   {ops: ops{call}, alter: prepared, result: "FunctionSuccess", balances: "9.9989900 10.0000000 -"},
		"an unprepared call":     {ops: ops{call}, result: "TxMalformed", balances: untouched},
		"an unknown operation":   {ops: ops{one[0], op(xdr.OperationTypeBumpSequence, xdr.BumpSequenceOp{})}, result: "OpNotSupported", balances: untouched},
		"no operation":           {result: "MissingOperation", balances: untouched},
		"another's signature":    {ops: one, signers: signers{bob}, result: "TxBadAuth", balances: untouched},
		"another's money":        {ops: ops{by(bob, pay(alice, xlm, "1"))}, result: "TxBadAuth", balances: untouched},
		"another network":        {ops: one, network: network.TestNetworkPassphrase, result: "TxBadAuth", balances: untouched},
		"a signature too many":   {ops: one, signers: signers{alice, bob}, result: "BadAuthExtra", balances: untouched},
		"a used sequence number": {ops: one, alter: func(tx *xdr.Transaction) { tx.SeqNum-- }, result: "BadSeq", balances: untouched},
		"a skipped one":          {ops: one, alter: func(tx *xdr.Transaction) { tx.SeqNum++ }, result: "BadSeq", balances: untouched},
		"a low fee":              {ops: one, alter: func(tx *xdr.Transaction) { tx.Fee = 99 }, result: "InsufficientFee", balances: untouched},
		"a fee from the reserve": {ops: one, alter: func(tx *xdr.Transaction) { tx.Fee = 9*amount.One + 1 }, result: "InsufficientBalance", balances: untouched},
		"no source":              {ops: one, alter: func(tx *xdr.Transaction) { tx.SourceAccount = muxed(nobody) }, result: "TxNoAccount", balances: untouched},
		"too early":              {ops: one, alter: bounded(1001, 0), result: "TooEarly", balances: untouched},
		"too late":               {ops: one, alter: bounded(0, 999), result: "TooLate", balances: untouched},
	} {
		t.Run(name, func(t *testing.T) {
			var ledger Ledger
			for _, key := range (signers{alice, bob, issuer}) {
				ledger.Set(accountOf(key.Address()), 10*amount.One, 1)
			}
			signed := &xdr.TransactionV1Envelope{Tx: xdr.Transaction{SourceAccount: muxed(alice), Fee: 20_000, SeqNum: 1<<32 + 1, Operations: c.ops}}
			if c.alter != nil {
				c.alter(&signed.Tx)
			}
			if c.signers == nil {
				c.signers = signers{alice}
			}
			hash, _ := network.HashTransaction(signed.Tx, "net")
			signedHash, _ := network.HashTransaction(signed.Tx, "net"+c.network)
			for _, key := range c.signers {
				signature, _ := key.SignDecorated(signedHash[:])
				signed.Signatures = append(signed.Signatures, signature)
			}
			submission := Submission{Envelope: xdr.TransactionEnvelope{Type: xdr.EnvelopeTypeEnvelopeTypeTx, V1: signed}, Hash: hash, Ledger: 2, Time: now}
			outcome := ledger.Apply(submission, func(xdr.InvokeHostFunctionOp) bool { return true })

			var balances []string
			for _, key := range (signers{alice, bob, nobody}) {
				balance := "-"
				if entry, exists := ledger.Get(accountOf(key.Address()), 2); exists {
					balance = amount.StringFromInt64(entry.Balance)
				}
				balances = append(balances, balance)
			}
			code, got := lastCode(t, outcome.Result), strings.Join(balances, " ")
			if !strings.HasSuffix(code, c.result) || got != c.balances || outcome.Included != (got != untouched) ||
				outcome.Result.Successful() != strings.HasSuffix(code, "Success") {
				t.Errorf("got %s and %s, included: %v", code, got, outcome.Included)
			}
			submission.Ledger++
			if ledger.Apply(submission, nil).Included {
				t.Error("it was taken the second time")
			}
		})
	}
}

// lastCode reads a result back from its XDR, as a client does.
func lastCode(t *testing.T, sent xdr.TransactionResult) string {
	var result xdr.TransactionResult
	if text, err := xdr.MarshalBase64(sent); err != nil || xdr.SafeUnmarshalBase64(text, &result) != nil {
		t.Fatalf("the result is not XDR: %v", err)
	}
	results, ok := result.OperationResults()
	if !ok {
		return result.Result.Code.String()
	}
	last := results[len(results)-1]
	if last.Tr == nil {
		return last.Code.String()
	}
	code, err := last.Tr.MapOperationResultTr()
	if err != nil {
		t.Fatal(err)
	}
	return code
}
