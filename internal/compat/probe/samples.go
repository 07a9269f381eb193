package main

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/stealthscan/stealthscan/internal/compat"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func (b build) writeSamples(ctx context.Context, folder string) error {
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	path := func(name string) string { return filepath.Join(folder, name) }
	keys, signature := path(compat.PlainKeys), hex.EncodeToString(devnet.DemoSignature(0))
	for _, args := range [][]string{
		{"keys", "--out", keys},
		{"keys", "--out", path(compat.EncryptedKeys), "--encrypt"},
		b.reading("scan", "--keys", keys, "--state", path(compat.State), "--to", fmt.Sprint(compat.StateLedger)),
		b.reading("index", "--out", path(compat.Packs)),
		b.reading("sync", "--keys", keys, "--inbox", path(compat.Inbox)),
	} {
		if _, err := b.output(ctx, signature, args...); err != nil {
			return err
		}
	}
	payments, err := b.output(ctx, "", b.reading("scan", "--keys", keys, "--json")...)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(path(compat.Payments), []byte(payments), 0o644),
		os.Remove(path(compat.State+".lock")),
		os.Remove(path(compat.Inbox+".lock")),
		os.Remove(filepath.Join(path(compat.Packs), ".lock")),
	)
}
