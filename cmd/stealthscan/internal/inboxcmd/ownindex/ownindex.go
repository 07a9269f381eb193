// Package ownindex is the index of transfers that sync keeps beside an inbox, so that a merchant trusts nobody but the chain about money.
package ownindex

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/chainflags"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/transferformat"
)

// Start is where an index begins. At most one field is set.
type Start struct {
	Ledger   uint32
	Time     time.Time
	Earliest bool
}

// Index is one inbox's. Its methods are safe for concurrent use.
type Index struct {
	// Dir is the folder that the inbox reads.
	Dir string
	// Warnings has what the user should hear of. It drops any that nobody is there to take.
	Warnings chan string

	options host.Options

	mu sync.Mutex
	// announcedIn has the ledger of each of the inbox's payments, by its address.
	announcedIn map[string]uint32
}

// New returns the index of an inbox, which reads a chain's RPC servers and lake. It touches no file.
func New(inboxPath string, chain *chainflags.Chain) *Index {
	sources := chain.Options
	x := &Index{Warnings: make(chan string, 64), announcedIn: map[string]uint32{}}
	x.options = host.Options{
		RPC:         sources.RPC,
		Network:     sources.Network,
		Passphrase:  sources.Passphrase,
		Lake:        sources.Lake,
		Headers:     chain.HeadersOf(append([]string{sources.Lake}, sources.RPC...)),
		Concurrency: sources.Concurrency,
		Prefetch:    sources.Prefetch,
		Timeout:     sources.Timeout,
		Transfers:   true,
		Own:         &host.OwnIndex{AnnouncedIn: x.ledgerOf},
		OnWarning:   x.warn,
	}
	for _, contract := range sources.Contracts {
		id, _, _ := strings.Cut(contract, "@")
		x.options.Contracts = append(x.options.Contracts, strings.ToUpper(strings.TrimSpace(id)))
	}
	// A folder is for one list of contracts, so each list gets its own.
	slices.Sort(x.options.Contracts)
	x.options.Contracts = slices.Compact(x.options.Contracts)
	digest := sha256.Sum256([]byte(strings.Join(x.options.Contracts, " ")))
	x.Dir = filepath.Join(inboxPath+".index", fmt.Sprintf("%x", digest[:4]))
	return x
}

// Exists reports whether the index has published a ledger, so that an inbox can read it.
func (x *Index) Exists() bool {
	_, err := os.Stat(filepath.Join(x.Dir, transferformat.Folder, packformat.ManifestName))
	return err == nil
}

// Reset deletes the index, and those for other lists of contracts. All that they hold can be made again.
func (x *Index) Reset() error {
	parent := filepath.Dir(x.Dir)
	if err := os.RemoveAll(parent); err != nil {
		return err
	}
	// It shows which of the older addresses are the inbox's.
	return os.Mkdir(parent, 0o700)
}

// Watch has the index watch some payments, which matters for those that were announced before it began.
func (x *Index) Watch(payments []host.InboxPayment) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(payments) == len(x.announcedIn) {
		return
	}
	for i := range payments {
		x.announcedIn[payments[i].StealthAddress] = payments[i].Ledger
	}
}

func (x *Index) ledgerOf(address string) uint32 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.announcedIn[address]
}

func (x *Index) warn(message string) {
	select {
	case x.Warnings <- message:
	default:
	}
}

// Run brings the index up to the tip, and with follow keeps it there through any fault that may pass.
// A new index begins at the first of the starts that a source has. One that exists heeds only the first, and only to begin earlier.
func (x *Index) Run(ctx context.Context, scanner *host.Scanner, starts []Start, follow bool) error {
	const retryPause = 2 * time.Second
	options := x.options
	options.Follow = follow
	var lastWarning string
	for {
		options.FromLedger = starts[0].Ledger
		options.FromTime = starts[0].Time
		options.FromEarliest = starts[0].Earliest
		err := scanner.Index(ctx, x.Dir, options)
		mayPass := errors.Is(err, host.ErrStalled) || errors.Is(err, host.ErrRefused)
		switch {
		case err == nil || ctx.Err() != nil:
			return err
		case errors.Is(err, host.ErrNotRetained) && len(starts) > 1:
			starts = starts[1:]
			continue
		case !follow || !mayPass:
			return fmt.Errorf("cannot index the transfers: %w", err)
		}
		if warning := "still trying to index the transfers: " + err.Error(); warning != lastWarning {
			lastWarning = warning
			x.warn(warning)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryPause):
		}
	}
}
