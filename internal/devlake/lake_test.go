package devlake_test

import (
	"bytes"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stellar/go-stellar-sdk/strkey"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/devlake"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var unpacker = must(zstd.NewReader(nil))

func unpack(packed []byte) []byte { return must(unpacker.DecodeAll(packed, nil)) }

func TestTheSDKReadsTheChainsEvents(t *testing.T) {
	chain, payments := devnet.Generate(devnet.Spec{Config: devnet.Config{Oldest: 64, Latest: 71}, Announcements: 60, Payments: 9})
	for _, lake := range []*devlake.Lake{{}, {MetaV3: true}, {Decoys: true, PubnetSized: true}, {MetaV3: true, Decoys: true, PubnetSized: true}} {
		lake.Chain, lake.LedgersPerBatch = chain, 8
		var batch xdr.LedgerCloseMetaBatch
		if err := xdr.SafeUnmarshal(unpack(lake.Object(64)), &batch); err != nil {
			t.Fatal(err)
		}
		hashes := map[string]string{}
		for _, ledger := range batch.LedgerCloseMetas {
			if !ledger.ClosedAt().Equal(chain.CloseTime(ledger.LedgerSequence())) {
				t.Errorf("ledger %d closed at %v", ledger.LedgerSequence(), ledger.ClosedAt())
			}
			for i := range ledger.CountTransactions() {
				result, meta := ledger.TransactionResultPair(i), ledger.TxApplyProcessing(i)
				operations := 1
				if meta.V == 4 {
					operations = len(meta.V4.Operations)
				}
				for op := 0; result.Successful() && op < operations; op++ {
					for index, event := range must(meta.GetContractEventsForOperation(uint32(op))) {
						if strkey.MustEncode(strkey.VersionByteContract, event.ContractId[:]) == devnet.Contract {
							at := devnet.Position{Ledger: ledger.LedgerSequence(), Tx: uint32(i + 1), Op: uint32(op), Index: uint32(index)}
							hashes[at.ID()] = hex.EncodeToString(result.TransactionHash[:])
						}
					}
				}
			}
		}
		if want := len(slices.Collect(chain.Events(64, 71))); len(hashes) != want {
			t.Errorf("%+v: %d events, want %d", lake, len(hashes), want)
		}
		for _, payment := range payments {
			if hashes[payment.ID] != payment.TxHash {
				t.Errorf("%+v: event %s has hash %q, want %s", lake, payment.ID, hashes[payment.ID], payment.TxHash)
			}
		}
	}
}

func TestOnlyAnUndecodableLedgerDefeatsTheSDK(t *testing.T) {
	chain := devnet.NewChain(devnet.Config{})
	for _, lake := range []*devlake.Lake{{Chain: chain, Protocol30: true}, {Chain: chain, Undecodable: func(uint32) bool { return true }}} {
		if err := xdr.SafeUnmarshal(unpack(lake.Object(chain.Oldest())), new(xdr.LedgerCloseMetaBatch)); (err == nil) != lake.Protocol30 {
			t.Errorf("%+v: %v", lake, err)
		}
	}
}

func TestPubnetSize(t *testing.T) {
	packed := (&devlake.Lake{Chain: devnet.NewChain(devnet.Config{}), PubnetSized: true}).Object(1_000_000)
	if size, raw := len(packed), len(unpack(packed)); size < 135_000 || size > 155_000 || raw < 950_000 || raw > 1_150_000 {
		t.Errorf("%d bytes, and %d unpacked", size, raw)
	}
}

func TestServerAndFolderGrowWithTheChain(t *testing.T) {
	chain := devnet.NewChain(devnet.Config{Oldest: 102, Latest: 108})
	lake := &devlake.Lake{Chain: chain, LedgersPerBatch: 4, BatchesPerPartition: 2}
	server, folder := httptest.NewServer(lake), t.TempDir()
	defer server.Close()
	check := func(key string, want bool) {
		t.Helper()
		if err := lake.WriteFolder(folder); err != nil {
			t.Fatal(err)
		}
		reply, err := server.Client().Get(server.URL + "/" + key)
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		file, err := os.ReadFile(filepath.Join(folder, key))
		if served := must(io.ReadAll(reply.Body)); (reply.StatusCode == http.StatusOK) != want || (err == nil) != want || want && !bytes.Equal(served, file) {
			t.Errorf("%s: status %d, file error %v", key, reply.StatusCode, err)
		}
	}
	check(devlake.ConfigKey, true)
	check(lake.Key(99), false)
	check("FFFFFF9F--96-103/FFFFFF9B--100-103.xdr.zst", true)
	check(lake.Key(107), true)
	check(lake.Key(108), false)
	chain.Advance(3)
	check(lake.Key(108), true)
}
