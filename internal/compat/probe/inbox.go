package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

// inboxProbe lists the surface of sync and payments, which need files to work on.
type inboxProbe struct {
	build
	folder string
	// keys has a name, or that field would be left out of the payments.
	keys string
}

func printInboxSurface(ctx context.Context, b build) error {
	folder, err := os.MkdirTemp("", "probe")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	recipient := devnet.DemoRecipient(0)
	p := inboxProbe{b, folder, fmt.Sprintf(`{"name": "shop", "metaAddress": %q, "viewingKey": %q}`, recipient.MetaAddress, recipient.ViewingKey)}
	packs := filepath.Join(folder, "packs")
	if _, err := b.output(ctx, "", b.reading("index", "--engine", "native", "--out", packs)...); err != nil {
		return err
	}
	// Only RPC gives txHash, and only packs give timeIsEstimate.
	return errors.Join(
		p.printPayments(ctx, "rpc.db"),
		p.printPayments(ctx, "packs.db", "--packs", packs),
		b.printMetrics(ctx, p.keys, p.sync("rpc.db"), `stealthscan_inbox_state{state="synced"} 1`, "Ctrl-C of sync"),
	)
}

func (p inboxProbe) sync(inbox string, flags ...string) []string {
	return append(p.reading("sync", "--keys", "-", "--engine", "native", "--inbox", filepath.Join(p.folder, inbox)), flags...)
}

// printPayments fills a new inbox and lists it, and prints the fields of every line that either command gives.
func (p inboxProbe) printPayments(ctx context.Context, inbox string, sources ...string) error {
	for _, args := range [][]string{
		p.sync(inbox, sources...),
		{"payments", "--engine", "native", "--inbox", filepath.Join(p.folder, inbox)},
	} {
		lines, err := p.output(ctx, p.keys, append(args, "--json")...)
		if err != nil {
			return err
		}
		if lines == "" {
			return fmt.Errorf("stealthscan %s printed no payment", args[0])
		}
		for line := range strings.Lines(lines) {
			var payment any
			if err := json.Unmarshal([]byte(line), &payment); err != nil {
				return fmt.Errorf("stealthscan %s printed a line that is not JSON: %w", args[0], err)
			}
			printTypes("json "+args[0]+" ", payment)
		}
	}
	return nil
}
