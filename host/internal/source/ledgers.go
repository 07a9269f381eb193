package source

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/stealthscan/stealthscan/host/internal/lake"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// maxLedgersReply is forty of pubnet's ledgers. The core asks for three.
const maxLedgersReply = 64 << 20

// Ledgers is an RPC server that the core also asks for whole ledgers. The host reads those, since they are XDR.
type Ledgers struct {
	RPC
	// Passphrase stands in if the server names no network.
	Passphrase string
	// Observe receives the ledgers of each reply.
	Observe func(*lake.Object)
}

type ledgersReply struct {
	ID    uint32
	Error *struct {
		Code    int64
		Message string
	}
	Result struct {
		Ledgers []struct {
			Sequence uint32
			Meta     []byte `json:"metadataXdr"`
		}
		OldestLedger, LatestLedger uint32
		// Servers give these as numbers or as text.
		OldestLedgerCloseTime, LatestLedgerCloseTime json.Number
	}
}

// Do implements Source.
func (l *Ledgers) Do(ctx context.Context, method uint32, payload []byte, response Response) error {
	if method != wire.CallLedgers {
		return l.RPC.Do(ctx, method, payload, response)
	}
	call, ok := wire.DecodeLedgersCall(payload)
	if !ok {
		return errors.New("the core's call is malformed")
	}
	const request = `{"jsonrpc":"2.0","id":%d,"method":"getLedgers","params":{"startLedger":%[1]d,"pagination":{"limit":%d}}}`
	answer, err := l.post(ctx, fmt.Appendf(nil, request, call.From, call.To-call.From+1))
	if err != nil {
		return err
	}
	defer answer.Body.Close()

	pulse := newPulse(response, 0)
	body := &io.LimitedReader{R: pulsingFile{ReadCloser: answer.Body, pulse: pulse}, N: maxLedgersReply}
	var reply ledgersReply
	err = json.NewDecoder(body).Decode(&reply)
	pulse.flush()
	var result wire.LedgersResult
	switch {
	case err == nil && reply.Error != nil && answer.StatusCode != http.StatusTooManyRequests:
		// A JSON-RPC error says more than the HTTP status that it came with, unless that says how long to wait.
		result = wire.LedgersResult{ErrorCode: cmp.Or(reply.Error.Code, -1), ErrorMessage: reply.Error.Message}
	case answer.StatusCode != http.StatusOK:
		response.Head(answer.StatusCode, answer.Header.Get("Retry-After"))
		return nil
	case body.N == 0:
		response.Head(http.StatusRequestEntityTooLarge, "")
		return nil
	case err != nil:
		return fmt.Errorf("the reply cannot be read: %w", err)
	default:
		if result, err = l.read(call, &reply); err != nil {
			return fmt.Errorf("the reply contradicts its request: %w", err)
		}
		result.Bytes = uint32(maxLedgersReply - body.N)
	}
	return response.Body(bytes.NewReader(result.Encode()))
}

// read takes a reply that holds the first of the call's ledgers, with none left out between them.
func (l *Ledgers) read(call wire.LedgersCall, reply *ledgersReply) (wire.LedgersResult, error) {
	given := &reply.Result
	count := uint32(len(given.Ledgers))
	if reply.ID != call.From || count == 0 || count > call.To-call.From+1 {
		return wire.LedgersResult{}, errors.New("it has another id, no ledger, or too many")
	}
	ledgers := lake.NewLoose(cmp.Or(call.Passphrase, l.Passphrase), call.Contracts)
	defer ledgers.Close()
	for i, ledger := range given.Ledgers {
		if due := call.From + uint32(i); ledger.Sequence != due {
			return wire.LedgersResult{}, fmt.Errorf("it has ledger %d in place of %d", ledger.Sequence, due)
		}
		if err := ledgers.Add(ledger.Sequence, ledger.Meta); err != nil {
			return wire.LedgersResult{}, err
		}
	}
	l.Observe(ledgers.Object())
	return wire.LedgersResult{
		Oldest:     markOf(given.OldestLedger, given.OldestLedgerCloseTime),
		Latest:     markOf(given.LatestLedger, given.LatestLedgerCloseTime),
		Last:       call.From + count - 1,
		LakeResult: resultOf(ledgers.Object()),
	}, nil
}

// markOf leaves a time that is absent unknown.
func markOf(ledger uint32, closedAt json.Number) wire.Mark {
	unix, _ := closedAt.Int64()
	return wire.Mark{Ledger: ledger, Time: max(unix, 0)}
}
