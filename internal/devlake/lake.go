// Package devlake serves a devnet chain as a SEP-54 ledger store, over HTTP or in a folder.
//
//	server := httptest.NewServer(&devlake.Lake{Chain: chain})
//
// Its events have the ids and transaction hashes that the chain's RPC gives them.
// It shares no code with the scanner, so that tests can use it as an oracle.
package devlake

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/internal/atomicfile"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// ConfigKey is the key of the store's description.
const ConfigKey = ".config.json"

// Lake makes each object when it is asked for, so it grows with its chain. Set its fields before it is used.
//
// An object exists once its last ledger has closed, and until the chain has dropped
// all of them. For a lake that reaches further back than RPC, give each its own chain
// from one devnet.Spec, and call DropBefore on RPC's.
type Lake struct {
	Chain *devnet.Chain
	// LedgersPerBatch and BatchesPerPartition default to pubnet's 1 and 64,000.
	LedgersPerBatch, BatchesPerPartition uint32
	// OldSuffix ends keys in .zstd, as older stores do.
	OldSuffix bool
	// Each HTTP reply waits for Latency, and a random part of Jitter.
	Latency, Jitter time.Duration

	// PubnetSized adds other people's transactions, to make a ledger about 1 MB, or 140 KB packed.
	PubnetSized bool
	// Protocol30 writes the headers of CAP-88.
	Protocol30 bool
	// MetaV3 writes ledgers as before Protocol 23. A transaction with events
	// past its first operation keeps version 4, since version 3 has no place for them.
	MetaV3 bool
	// Decoys adds what must not be reported: a diagnostic copy of each event, and a failed transaction that repeats it.
	Decoys bool
	// Undecodable picks ledgers to give a transaction set of a kind that no protocol has yet.
	Undecodable func(ledger uint32) bool
}

func (l *Lake) batchSize() uint64 { return uint64(max(l.LedgersPerBatch, 1)) }

func (l *Lake) partitionSize() uint64 {
	if l.BatchesPerPartition == 0 {
		return 64_000
	}
	return uint64(l.BatchesPerPartition)
}

func around(ledger uint32, size uint64) (first, last uint32) {
	start := uint64(ledger) / size * size
	return uint32(start), uint32(min(start+size-1, math.MaxUint32))
}

// Key returns the key of the object for a ledger.
func (l *Lake) Key(ledger uint32) string {
	var key strings.Builder
	if l.partitionSize() > 1 {
		first, last := around(ledger, l.batchSize()*l.partitionSize())
		fmt.Fprintf(&key, "%08X--%d-%d/", ^first, first, last)
	}
	first, last := around(ledger, l.batchSize())
	fmt.Fprintf(&key, "%08X--%d", ^first, first)
	if last > first {
		fmt.Fprintf(&key, "-%d", last)
	}
	key.WriteString(".xdr.zst")
	if l.OldSuffix {
		key.WriteString("d")
	}
	return key.String()
}

// Object returns the packed object for a ledger, whether or not the store holds it.
func (l *Lake) Object(ledger uint32) []byte { return bytes.Join(l.frames(ledger), nil) }

// lookUp returns the content at a key, in pieces, or nil.
func (l *Lake) lookUp(key string) [][]byte {
	if key == ConfigKey {
		config, _ := json.Marshal(map[string]any{
			"networkPassphrase":   l.Chain.Passphrase(),
			"version":             "1.0",
			"compression":         "zstd",
			"ledgersPerBatch":     l.batchSize(),
			"batchesPerPartition": l.partitionSize(),
		})
		return [][]byte{config}
	}
	digits, _, _ := strings.Cut(path.Base(key), "--")
	inverse, err := strconv.ParseUint(digits, 16, 32)
	first, last := around(^uint32(inverse), l.batchSize())
	if err != nil || key != l.Key(first) || last < max(l.Chain.Oldest(), firstLedger) || last > l.Chain.Latest() {
		return nil
	}
	return l.frames(first)
}

// ReadObject makes the lake a host.ObjectReader. It has no latency.
func (l *Lake) ReadObject(_ context.Context, key string) (io.ReadCloser, error) {
	pieces := l.lookUp(key)
	if pieces == nil {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(bytes.Join(pieces, nil))), nil
}

// ServeHTTP serves the store at the root. Use http.StripPrefix to put it elsewhere.
func (l *Lake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		http.Error(w, "the lake is read-only", http.StatusMethodNotAllowed)
		return
	}
	select {
	case <-time.After(l.Latency + rand.N(l.Jitter+1)):
	case <-r.Context().Done():
		return
	}
	pieces := l.lookUp(strings.TrimPrefix(r.URL.Path, "/"))
	if pieces == nil {
		http.NotFound(w, r)
		return
	}
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.Itoa(size))
	for _, piece := range pieces {
		if _, err := w.Write(piece); err != nil {
			return
		}
	}
}

// WriteFolder writes the objects that a folder still lacks, oldest first. A reader never sees part of one.
func (l *Lake) WriteFolder(folder string) error {
	keys := []string{ConfigKey}
	for ledger := uint64(l.Chain.Oldest()); ledger < uint64(l.Chain.Latest())+l.batchSize(); ledger += l.batchSize() {
		keys = append(keys, l.Key(uint32(ledger)))
	}
	for _, key := range keys {
		name := filepath.Join(folder, filepath.FromSlash(key))
		if _, err := os.Stat(name); err == nil {
			continue
		}
		if pieces := l.lookUp(key); pieces != nil {
			if err := writeWhole(name, bytes.Join(pieces, nil)); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeWhole(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(name, content, 0o644)
}
