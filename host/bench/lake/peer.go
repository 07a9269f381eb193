//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"

	"github.com/stellar/go-stellar-sdk/ingest"
	"github.com/stellar/go-stellar-sdk/ingest/ledgerbackend"
	"github.com/stellar/go-stellar-sdk/strkey"
	"github.com/stellar/go-stellar-sdk/support/datastore"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

// peerContenders run Stellar's backend. They only list the announcements, and test no keys.
func peerContenders(url string, chain *devnet.Chain) []contender {
	peer := func(name, role string, workers uint) contender {
		command := func(last uint32) *exec.Cmd {
			command := child(role, url, fmt.Sprint(workers), fmt.Sprint(last))
			// With made-up keys and no files, the AWS SDK looks nowhere for credentials.
			command.Env = append(command.Env, "AWS_ACCESS_KEY_ID=none", "AWS_SECRET_ACCESS_KEY=none", "AWS_EC2_METADATA_DISABLED=true",
				"AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)
			return command
		}
		check := func(last uint32, lines []string) error { return checkAnnouncements(chain, last, lines) }
		return contender{name: name, inFlight: workers, command: command, check: check}
	}
	return []contender{
		peer("BufferedStorageBackend, default", "decoded", uint(ingest.DefaultBufferedStorageBackendConfig(uint32(*batch)).NumWorkers)),
		peer("BufferedStorageBackend, 512 workers", "decoded", 512),
		peer("BufferedStorageBackend, 512 workers, raw stream and byte search", "raw", 512),
		peer("BufferedStorageBackend, 1024 workers, raw stream and byte search", "raw", 1024),
	}
}

func checkAnnouncements(chain *devnet.Chain, last uint32, lines []string) error {
	var planted []string
	for event := range chain.Events(firstLedger, last) {
		planted = append(planted, event.ID()+"\n")
	}
	if !slices.Equal(lines, planted) {
		return fmt.Errorf("its %d events are not the %d announcements", len(lines), len(planted))
	}
	return nil
}

var announcer = strkey.MustDecode(strkey.VersionByteContract, devnet.Contract)

// runPeer takes the server's URL, the workers and the last ledger.
func runPeer(role string, args []string) error {
	workers, err := strconv.ParseUint(args[1], 10, 32)
	if err != nil {
		return err
	}
	last, err := strconv.ParseUint(args[2], 10, 32)
	if err != nil {
		return err
	}
	config := ingest.DefaultBufferedStorageBackendConfig(uint32(*batch))
	config.NumWorkers = uint32(workers)
	config.BufferSize = max(config.BufferSize, config.NumWorkers)
	if role == "raw" {
		return readRaw(context.Background(), config, args[0], uint32(last))
	}
	return readDecoded(context.Background(), config, args[0], uint32(last))
}

// readDecoded is the usual way to use the backend, in which it decodes every ledger.
func readDecoded(ctx context.Context, config ledgerbackend.BufferedStorageBackendConfig, url string, last uint32) error {
	store := httpStore{url: url + "/" + bucket + "/", client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: int(config.NumWorkers)}}}
	schema := datastore.DataStoreSchema{LedgersPerFile: uint32(*batch), FilesPerPartition: 64_000}
	backend, err := ledgerbackend.NewBufferedStorageBackend(config, store, schema)
	if err != nil {
		return err
	}
	defer backend.Close()
	if err := backend.PrepareRange(ctx, ledgerbackend.BoundedRange(firstLedger, last)); err != nil {
		return err
	}
	for sequence := uint32(firstLedger); sequence <= last; sequence++ {
		ledger, err := backend.GetLedger(ctx, sequence)
		if err != nil {
			return err
		}
		printAnnouncements(ledger)
	}
	return nil
}

// readRaw is the fastest way: it takes bytes, and decodes only ledgers that name the
// contract. The SDK offers that through its own stores alone, so this one speaks S3.
func readRaw(ctx context.Context, config ledgerbackend.BufferedStorageBackendConfig, url string, last uint32) error {
	stream := ledgerbackend.NewBufferedStorageStream(config, datastore.DataStoreConfig{
		Type:   "S3",
		Params: map[string]string{"endpoint_url": url, "destination_bucket_path": bucket, "region": "none"},
	}, nil)
	for raw, err := range stream.RawLedgers(ctx, ledgerbackend.BoundedRange(firstLedger, last)) {
		if err != nil {
			return err
		}
		if bytes.Contains(raw, announcer) {
			var ledger xdr.LedgerCloseMeta
			if err := ledger.UnmarshalBinary(raw); err != nil {
				return err
			}
			printAnnouncements(ledger)
		}
	}
	return nil
}

func printAnnouncements(ledger xdr.LedgerCloseMeta) {
	for tx := range ledger.CountTransactions() {
		for op, operation := range ledger.TxApplyProcessing(tx).MustV4().Operations {
			for index, event := range operation.Events {
				if bytes.Equal(event.ContractId[:], announcer) {
					fmt.Println(devnet.Position{Ledger: ledger.LedgerSequence(), Tx: uint32(tx + 1), Op: uint32(op), Index: uint32(index)}.ID())
				}
			}
		}
	}
}

// httpStore is the one method of a DataStore that the backend calls.
type httpStore struct {
	datastore.DataStore
	url    string
	client *http.Client
}

func (s httpStore) GetFile(ctx context.Context, key string) (io.ReadCloser, int64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+key, nil)
	if err != nil {
		return nil, 0, err
	}
	reply, err := s.client.Do(request)
	if err != nil {
		return nil, 0, err
	}
	if reply.StatusCode != http.StatusOK {
		reply.Body.Close()
		return nil, 0, fmt.Errorf("%s: %s", key, reply.Status)
	}
	return reply.Body, reply.ContentLength, nil
}
