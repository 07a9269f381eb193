// Package lake reads announcements from a SEP-54 store of Stellar ledgers.
//
// It reads one object a call, from any number of goroutines, in bounded memory.
// Ordering, prefetching and backoff belong to the core's planner.
package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/digest"
	"github.com/stealthscan/stealthscan/internal/span"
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
	// Digests has each object's ledgers digested too. Set it before the first Read.
	Digests bool

	objects Objects
	layout  layout
	// contracts has the caller's number for each wanted contract.
	contracts map[[32]byte]int
	// suffix is the one that the last object found had, or nil before the first.
	suffix atomic.Pointer[string]

	downloads *downloads
	unpackers *unpackers
	search    *search
}

// Object is what one object of the store holds.
type Object struct {
	Ledgers span.Span
	// Events are the announcements, in chain order.
	Events []Event
	// Undecoded lists the ledgers whose Events come from the byte search.
	Undecoded []uint32
	// Times has the close time of each ledger whose header could be read.
	Times []wire.Mark
	// Digests has a digest.Digest for each ledger, if those were asked for.
	Digests []byte
	// Unpacking and Decoding are how long the reading spent on each.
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

// firstLedger is the first that any store holds, since the genesis ledger has no meta.
const firstLedger = 2

// Open reads the store's description.
func Open(ctx context.Context, objects Objects, contracts [][32]byte) (*Store, error) {
	c, err := readConfig(ctx, objects)
	if err != nil {
		return nil, err
	}
	return &Store{
		Passphrase:      c.NetworkPassphrase,
		LedgersPerBatch: c.LedgersPerBatch,
		objects:         objects,
		layout:          layout{ledgersPerBatch: c.LedgersPerBatch, batchesPerPartition: c.BatchesPerPartition},
		contracts:       numbered(contracts),
		downloads:       newDownloads(downloadBudget, c.LedgersPerBatch),
		unpackers:       newUnpackers(),
		search:          newSearch(),
	}, nil
}

func numbered(contracts [][32]byte) map[[32]byte]int {
	numbers := make(map[[32]byte]int, len(contracts))
	for i, contract := range contracts {
		if _, isRepeated := numbers[contract]; !isRepeated {
			numbers[contract] = i
		}
	}
	return numbers
}

// Read returns the object that holds a ledger. Errors from Objects are passed on, wrapped.
func (s *Store) Read(ctx context.Context, ledger uint32) (Object, error) {
	object, err := s.read(ctx, ledger)
	last := s.layout.ledgers(s.layout.index(ledger)).To
	if isAbsent(err) && last < firstLedger {
		// No store has an object for the genesis ledger alone, and that ledger has no announcement.
		return Object{Ledgers: span.Span{From: ledger, To: last}}, nil
	}
	return object, err
}

// read is Read with no exception for the genesis ledger.
func (s *Store) read(ctx context.Context, ledger uint32) (Object, error) {
	index := s.layout.index(ledger)
	body, key, err := s.open(ctx, index, eitherSuffix)
	if err != nil {
		return Object{}, fmt.Errorf("ledger %d (%s): %w", ledger, key, err)
	}
	object, err := s.readBody(ctx, index, body)
	if err != nil {
		return Object{}, fmt.Errorf("ledger %d (%s): %w", ledger, key, err)
	}
	return object, nil
}

// readBody downloads, unpacks and decodes an object. It closes the body.
func (s *Store) readBody(ctx context.Context, index int64, body io.ReadCloser) (Object, error) {
	packed, err := s.downloads.read(ctx, body)
	body.Close()
	if err != nil {
		return Object{}, err
	}
	defer packed.release()

	b := batch{Object: Object{Ledgers: s.layout.ledgers(index)}, contracts: s.contracts}
	err = s.unpackers.with(ctx, packed, maxUnpacked(s.LedgersPerBatch), func(w *window) error {
		if s.Digests {
			b.digester = digest.Borrow(s.Passphrase)
			defer b.digester.Return()
		}
		began := time.Now()
		err := b.read(w)
		b.Unpacking = w.unpacking
		b.Decoding = time.Since(began) - w.unpacking
		return err
	})
	return b.Object, err
}

// suffixChoice says which suffixes to try for an object.
type suffixChoice uint8

const (
	// knownSuffix tries the one that the last object found had. Before any is found, it tries both.
	knownSuffix suffixChoice = iota
	// eitherSuffix then tries the other too, since a store may change its suffix.
	eitherSuffix
)

// open opens an object. It also returns the key that its result is about, for messages.
func (s *Store) open(ctx context.Context, index int64, choice suffixChoice) (body io.ReadCloser, key string, err error) {
	stem := s.layout.stem(index)
	suffixes := s.suffixesToTry(choice)
	var firstAbsence error
	for _, suffix := range suffixes {
		body, err := s.objects.ReadObject(ctx, stem+suffix)
		if err == nil {
			s.suffix.Store(&suffix)
		}
		if !isAbsent(err) {
			return body, stem + suffix, err
		}
		if firstAbsence == nil {
			firstAbsence = err
		}
	}
	return nil, stem + suffixes[0], firstAbsence
}

// suffixesToTry returns one suffix or both, with the likelier first.
func (s *Store) suffixesToTry(choice suffixChoice) []string {
	known := s.suffix.Load()
	switch {
	case known != nil && choice == knownSuffix:
		return []string{*known}
	case known != nil && *known == oldSuffix:
		return []string{oldSuffix, usualSuffix}
	default:
		return []string{usualSuffix, oldSuffix}
	}
}

// isAbsent includes a refusal, which is what S3 answers for an absent key when listing is not allowed.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("the object is %w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}
