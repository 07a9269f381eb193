// Package lake reads announcements from a SEP-54 store of Stellar ledgers.
//
// It reads one object a call, from any number of goroutines, in bounded memory.
// Ordering, prefetching and backoff belong to the core's planner.
package lake

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/stealthscan/stealthscan/internal/wire"
)

// Objects reads a store. An error for an absent object wraps fs.ErrNotExist.
type Objects interface {
	ReadObject(ctx context.Context, key string) (io.ReadCloser, error)
}

// Lister is an optional method of Objects. With it, Newest does not have to guess.
type Lister interface {
	// ListObjects returns the names in a folder of the store. The root is ".".
	ListObjects(ctx context.Context, folder string) ([]string, error)
}

// ErrDamaged marks an object that reading again will not mend: it will not
// unpack, is too large, or holds other ledgers than its name says.
var ErrDamaged = errors.New("damaged")

// Store is an open store. It is safe for concurrent use.
type Store struct {
	Passphrase      string
	LedgersPerBatch uint32

	objects   Objects
	layout    layout
	contracts map[[32]byte]int
	// suffix is the one that the last object found had, or nil before the first.
	suffix atomic.Pointer[string]

	downloads *downloads
	unpackers *unpackers
	search    *search
}

// Object is what one object of the store holds.
type Object struct {
	First, Last uint32
	// Events are the announcements, in chain order.
	Events []Event
	// Undecoded lists the ledgers whose Events come from the byte search.
	Undecoded []uint32
	// Times has the close time of each ledger whose header could be read.
	Times               []wire.Mark
	Unpacking, Decoding time.Duration
}

// Event is an event of one of the contracts whose first topic is the symbol "announce".
type Event struct {
	// Ledger, Tx, Op and Index are the parts of RPC's id.
	Ledger, Tx, Op, Index uint32
	TxHash                [32]byte
	// ClosedAt is in Unix seconds, or zero if it is unknown.
	ClosedAt int64
	// Contract is an index into the contracts that Open was given.
	Contract int
	// Body is XDR, from the count of topics through the value.
	Body []byte
	// Unverified marks a find of the byte search. Tx, Op, Index and TxHash are then
	// zero, Body may run past the event's end, and Ledger is zero if it is unknown.
	Unverified bool
}

const (
	configKey      = ".config.json"
	maxConfigBytes = 64 << 10
	// firstLedger is the first that any store holds: the genesis ledger has no meta.
	firstLedger = 2
)

// Open reads the store's description.
func Open(ctx context.Context, objects Objects, contracts [][32]byte) (*Store, error) {
	text, err := readConfig(ctx, objects)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no %s: give the root of a SEP-54 ledger store: %w", configKey, err)
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", configKey, err)
	}
	passphrase, layout, err := parseConfig(text)
	if err != nil {
		return nil, fmt.Errorf("%s is %w: %w", configKey, ErrDamaged, err)
	}
	s := &Store{
		Passphrase:      passphrase,
		LedgersPerBatch: layout.ledgersPerBatch,
		objects:         objects,
		layout:          layout,
		contracts:       make(map[[32]byte]int, len(contracts)),
		downloads:       newDownloads(downloadBudget, layout.ledgersPerBatch),
		unpackers:       newUnpackers(),
		search:          newSearch(),
	}
	for i := len(contracts) - 1; i >= 0; i-- {
		s.contracts[contracts[i]] = i
	}
	return s, nil
}

func readConfig(ctx context.Context, objects Objects) ([]byte, error) {
	body, err := objects.ReadObject(ctx, configKey)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, maxConfigBytes+1))
}

func parseConfig(text []byte) (passphrase string, l layout, err error) {
	if len(text) > maxConfigBytes {
		return "", l, fmt.Errorf("it is over %d KiB", maxConfigBytes>>10)
	}
	var config struct {
		NetworkPassphrase   string `json:"networkPassphrase"`
		Compression         string `json:"compression"`
		LedgersPerBatch     uint32 `json:"ledgersPerBatch"`
		BatchesPerPartition uint32 `json:"batchesPerPartition"`
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &config); err != nil {
		return "", l, fmt.Errorf("it is not the JSON of a SEP-54 store: %w", err)
	}
	switch {
	case config.NetworkPassphrase == "":
		return "", l, errors.New("it has no networkPassphrase")
	case config.LedgersPerBatch == 0:
		return "", l, errors.New("ledgersPerBatch must be at least 1")
	case config.Compression != "" && config.Compression != "zstd" && config.Compression != "zst":
		return "", l, fmt.Errorf("its compression is %.20q, and only zstd can be read", config.Compression)
	}
	return config.NetworkPassphrase, layout{config.LedgersPerBatch, config.BatchesPerPartition}, nil
}

// Read returns the object that holds a ledger. Errors from Objects are passed on, wrapped.
func (s *Store) Read(ctx context.Context, ledger uint32) (Object, error) {
	batch, err := s.read(ctx, ledger)
	if _, last := s.layout.span(s.layout.index(ledger)); last < firstLedger && isAbsent(err) {
		return Object{First: ledger, Last: last}, nil
	} else if err != nil {
		return Object{}, err
	}
	return batch.Object, nil
}

func (s *Store) read(ctx context.Context, ledger uint32) (*batch, error) {
	index := s.layout.index(ledger)
	body, key, err := s.open(ctx, index, true)
	var b *batch
	if err == nil {
		b, err = s.unpack(ctx, index, body)
	}
	if err != nil {
		return nil, fmt.Errorf("ledger %d (%s): %w", ledger, key, err)
	}
	return b, nil
}

func (s *Store) unpack(ctx context.Context, index int64, body io.ReadCloser) (*batch, error) {
	packed, err := s.downloads.read(ctx, body)
	body.Close()
	if err != nil {
		return nil, err
	}
	defer packed.release()

	b := &batch{contracts: s.contracts}
	b.First, b.Last = s.layout.span(index)
	err = s.unpackers.with(ctx, packed, maxUnpacked(s.LedgersPerBatch), func(w *window) error {
		began := time.Now()
		err := b.read(w)
		b.Unpacking, b.Decoding = w.unpacking, time.Since(began)-w.unpacking
		return err
	})
	return b, err
}

// open opens an object under the suffix that the store was last seen to use. It
// tries the other too if asked to, or while the suffix is unknown.
func (s *Store) open(ctx context.Context, index int64, eitherSuffix bool) (io.ReadCloser, string, error) {
	usual, other := ".zst", ".zstd"
	seen := s.suffix.Load()
	if seen != nil && *seen != usual {
		usual, other = other, usual
	}
	stem := s.layout.stem(index)
	body, err := s.objects.ReadObject(ctx, stem+usual)
	if isAbsent(err) && (eitherSuffix || seen == nil) {
		if otherBody, otherErr := s.objects.ReadObject(ctx, stem+other); !isAbsent(otherErr) {
			body, err, usual = otherBody, otherErr, other
		}
	}
	if err == nil {
		s.suffix.Store(&usual)
	}
	return body, stem + usual, err
}

// isAbsent includes a refusal, which is what S3 answers for an absent key when listing is not allowed.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("the object is %w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}
