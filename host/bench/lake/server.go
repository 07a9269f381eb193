//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/stealthscan/stealthscan/internal/devlake"
)

const bucket = "ledgers"

// serve prints its URL, and then serves the lake on loopback until stdin closes.
func serve() error {
	chain, _ := generate()
	lake := &devlake.Lake{Chain: chain, LedgersPerBatch: uint32(*batch), PubnetSized: true, Latency: *latency, Jitter: *jitter}
	lake.Object(firstLedger) // This packs the bulk of every ledger, once.

	// The SDK's S3 client lists the bucket as it starts, and is content with an empty list.
	emptyList := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<ListBucketResult></ListBucketResult>") }
	mux := http.NewServeMux()
	mux.HandleFunc("/"+bucket, emptyList)
	mux.Handle("/"+bucket+"/", http.StripPrefix("/"+bucket, lake))
	fmt.Println(httptest.NewServer(mux).URL)
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}
