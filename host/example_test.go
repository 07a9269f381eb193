package host_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/stellar/go-stellar-sdk/strkey"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// exampleNode stands in for a Stellar RPC server that holds two payments to alice.
func exampleNode() *httptest.Server {
	chain, _ := devnet.Generate(devnet.Spec{Announcements: 500, Payments: 2})
	return httptest.NewServer(&devnet.Server{Chain: chain})
}

func ExampleScanner_Scan() {
	node := exampleNode()
	defer node.Close()

	scanner, err := host.NewScanner(host.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer scanner.Close()

	options := host.Options{
		Keys:      []host.Key{{MetaAddress: alice.MetaAddress, ViewingKey: alice.ViewingKey}},
		RPC:       []string{node.URL},
		Contracts: []string{devnet.Contract},
	}
	for match, err := range scanner.Scan(context.Background(), options) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("paid in ledger", match.Ledger)
	}
	// Output:
	// paid in ledger 1000000
	// paid in ledger 1120959
}

func ExampleError() {
	node := exampleNode()
	defer node.Close()
	scanner, _ := host.NewScanner(host.Config{})
	defer scanner.Close()

	options := host.Options{Keys: keysOf(alice), RPC: []string{node.URL}, Contracts: []string{devnet.Contract}, FromLedger: 900_000}
	for _, err := range scanner.Scan(context.Background(), options) {
		var failure *host.Error
		if errors.Is(err, host.ErrNotRetained) && errors.As(err, &failure) {
			fmt.Println("ask packs or a lake for ledgers", failure.MissingFrom, "to", failure.MissingTo)
		}
	}
	// Output: ask packs or a lake for ledgers 900000 to 999999
}

// A sender pays a meta-address. The recipient finds the payment, and signs for its account.
func ExampleScanner_ScanAnnouncements() {
	identity, _ := host.DeriveIdentity(devnet.DemoSignature(7)) // a wallet's signature of host.SigningMessage
	payment, _ := host.NewPayment(identity.MetaAddress())
	announcements := func(yield func(host.Announcement, error) bool) { yield(payment, nil) }

	scanner, _ := host.NewScanner(host.Config{})
	defer scanner.Close()
	for match, err := range scanner.ScanAnnouncements(context.Background(), announcements, host.StreamOptions{Keys: []host.Key{identity.Key()}}) {
		if err != nil {
			log.Fatal(err)
		}
		hash := []byte("the hash of a transaction")
		signature, _ := identity.Sign(match, hash)
		fmt.Println(ed25519.Verify(strkey.MustDecode(strkey.VersionByteAccountID, match.StealthAddress), hash, signature))
	}
	// Output: true
}

func ExamplePipeline() {
	pages := func(yield func(string, error) bool) {
		_ = yield("first", nil) && yield("second", nil) && yield("", errors.New("no third"))
	}
	for page, err := range host.Pipeline(pages, 4) {
		fmt.Println(page, err)
	}
	// Output:
	// first <nil>
	// second <nil>
	//  no third
}
