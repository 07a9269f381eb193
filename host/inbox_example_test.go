package host_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/host/sqlite"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func listPayments(ctx context.Context, scanner *host.Scanner, file string, keys []host.Key, rpc, contracts []string) error {
	store, err := sqlite.Open(file)
	if err != nil {
		return err
	}
	defer store.Close()
	inbox, err := scanner.OpenInbox(ctx, host.InboxOptions{Store: store, RPC: rpc, Contracts: contracts})
	if err != nil {
		return err
	}
	defer inbox.Close()

	if err := inbox.Add(ctx, keys, host.AddOptions{}); err != nil {
		return err
	}
	if err := inbox.Synced(ctx); err != nil {
		return err
	}
	for _, payment := range inbox.Snapshot().Payments {
		fmt.Println("paid in ledger", payment.Ledger)
	}
	return nil
}

func ExampleScanner_OpenInbox() {
	node := exampleNode()
	defer node.Close()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	scanner, _ := host.NewScanner(host.Config{})
	defer scanner.Close()

	keys := []host.Key{{MetaAddress: alice.MetaAddress, ViewingKey: alice.ViewingKey}}
	if err := listPayments(context.Background(), scanner, filepath.Join(dir, "inbox.db"), keys, []string{node.URL}, []string{devnet.Contract}); err != nil {
		log.Print(err)
	}
	// Output:
	// paid in ledger 1120959
	// paid in ledger 1000000
}
