package devnet

import (
	"encoding/hex"
	"encoding/json"
	"net/http"
	"time"

	"github.com/stellar/go-stellar-sdk/amount"
	"github.com/stellar/go-stellar-sdk/network"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/devnet/accounts"
)

// FriendbotPath is where a Server with a Validator says that its Friendbot is.
const FriendbotPath = "/friendbot"

const friendbotGift = "10000"

var friendbot = namedAccount("friendbot")

// Friendbot opens the account named by ?addr= with 10,000 XLM, as the testnet's does.
type Friendbot struct{ Validator *Validator }

func (f Friendbot) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if answeredPreflight(w, r) {
		return
	}
	w.Header().Set("Content-Type", "application/json")
	refuse := func(detail string) {
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(map[string]any{"title": "Bad Request", "status": http.StatusBadRequest, "detail": detail})
	}
	destination, err := xdr.AddressToAccountId(r.FormValue("addr"))
	if err != nil {
		refuse("addr must be a G… address")
		return
	}
	switch gift, exists := f.open(destination); {
	case exists:
		refuse("createAccountAlreadyExist: the account is already funded")
	case !gift.Result.Successful():
		refuse("friendbot's own account is spent")
	default:
		_ = json.NewEncoder(w).Encode(map[string]any{
			"successful": true, "hash": hex.EncodeToString(gift.Hash[:]), "ledger": gift.Ledger,
			"envelope_xdr": must(xdr.MarshalBase64(gift.Envelope)), "result_xdr": must(xdr.MarshalBase64(gift.Result)),
		})
	}
}

func (f Friendbot) open(destination xdr.AccountId) (gift receipt, exists bool) {
	// The lock is held from reading the sequence number to using it.
	f.Validator.mu.Lock()
	defer f.Validator.mu.Unlock()
	v := f.Validator.generator.Chain.view()
	if _, exists := v.books.open().Get(accounts.Key{Address: destination.Address(), Asset: Native}, v.Latest); exists {
		return receipt{}, true
	}
	own, _ := v.books.open().Get(accounts.Key{Address: friendbot.Address(), Asset: Native}, v.Latest)
	create := &xdr.CreateAccountOp{Destination: destination, StartingBalance: amount.MustParse(friendbotGift)}
	tx := xdr.Transaction{
		SourceAccount: xdr.MustMuxedAddress(friendbot.Address()), Fee: accounts.BaseFee, SeqNum: xdr.SequenceNumber(own.Sequence + 1),
		Operations: []xdr.Operation{{Body: xdr.OperationBody{Type: xdr.OperationTypeCreateAccount, CreateAccountOp: create}}},
	}
	hash := must(network.HashTransaction(tx, v.Passphrase))
	signed := &xdr.TransactionV1Envelope{Tx: tx, Signatures: []xdr.DecoratedSignature{must(friendbot.SignDecorated(hash[:]))}}
	return f.Validator.submitLocked(xdr.TransactionEnvelope{Type: xdr.EnvelopeTypeEnvelopeTypeTx, V1: signed}, time.Now()), false
}
