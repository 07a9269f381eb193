package host_test

import (
	"net/http"
	"sync"
	"testing"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// emptyBucket answers in the process, and notes what it was first asked for.
type emptyBucket struct {
	once  sync.Once
	asked string
}

func (b *emptyBucket) RoundTrip(r *http.Request) (*http.Response, error) {
	b.once.Do(func() { b.asked = r.URL.String() })
	return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody, Request: r}, nil
}

func TestABucketIsReadAtItsPublicAddress(t *testing.T) {
	scanner := newScanner(t, host.EngineNative)
	chain, _ := devnet.Generate(devnet.Spec{Ledgers: 10})
	o := optionsFor(t, &devnet.Server{Chain: chain})
	for given, want := range map[string]string{
		"s3://aws-public-blockchain/v1.1/stellar/ledgers/pubnet/": "https://aws-public-blockchain.s3.amazonaws.com/v1.1/stellar/ledgers/pubnet/.config.json",
		" S3://ledgers\n":       "https://ledgers.s3.amazonaws.com/.config.json",
		"s3://ledgers.org/a":    "https://s3.amazonaws.com/ledgers.org/a/.config.json",
		"gs://ledgers/testnet":  "https://storage.googleapis.com/ledgers/testnet/.config.json",
		"s3://me:pass@bucket/a": "",
	} {
		bucket := &emptyBucket{}
		o.RPC, o.Lake, o.FromLedger, o.HTTPClient = nil, given, 2, &http.Client{Transport: bucket}
		if out := runScan(t, scanner, o); out.err == nil || bucket.asked != want {
			t.Errorf("%q: asked for %q, with %v", given, bucket.asked, out.err)
		}
	}
}
