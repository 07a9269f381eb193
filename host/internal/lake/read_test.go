package lake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/stealthscan/stealthscan/internal/devlake"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/span"
)

func TestKeys(t *testing.T) {
	for _, c := range []struct {
		ledger uint32
		layout layout
		want   string
	}{
		{63092988, layout{1, 64000}, "FC3E15FF--63040000-63103999/FC3D4703--63092988.xdr"},
		{63092988, layout{64, 1000}, "FC3E15FF--63040000-63103999/FC3D473F--63092928-63092991.xdr"},
		{2, layout{1, 1}, "FFFFFFFD--2.xdr"},
		{math.MaxUint32, layout{10, math.MaxUint32}, "FFFFFFFF--0-4294967295/00000005--4294967290-4294967295.xdr"},
	} {
		if got := c.layout.stem(c.layout.index(c.ledger)); got != c.want {
			t.Errorf("%s, want %s", got, c.want)
		}
	}
}

func TestBadConfig(t *testing.T) {
	for config, want := range map[string]string{
		`<html>`:                    "not the JSON",
		`{"ledgersPerBatch":1}`:     "networkPassphrase",
		`{"networkPassphrase":"a"}`: "ledgersPerBatch",
		`{"networkPassphrase":"a","ledgersPerBatch":-1}`:                     "not the JSON",
		`{"networkPassphrase":"a","ledgersPerBatch":1,"compression":"gzip"}`: "gzip",
		strings.Repeat(" ", 1<<20):                                           "over 64 KiB",
	} {
		_, err := Open(t.Context(), objectsFunc(func(string) (io.ReadCloser, error) { return body([]byte(config)), nil }), nil)
		if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v", config, err)
		}
	}
	if _, err := Open(t.Context(), objectsFunc(absent), nil); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

func TestEveryFormatGivesTheChainsEvents(t *testing.T) {
	chain, _ := devnet.Generate(devnet.Spec{Config: devnet.Config{Oldest: 2, Latest: 127}, Announcements: 300, Payments: 9, Scheme1Share: 0.5})
	chain.Add(announcement(1).At(devnet.Position{Ledger: 50, Tx: 40, Op: 3, Index: 2}))
	odd := func(ledger uint32) bool { return ledger%3 != 1 }
	for name, lake := range map[string]*devlake.Lake{
		"pubnet":              {},
		"flat, old suffix":    {BatchesPerPartition: 1, OldSuffix: true},
		"batches of 2":        {LedgersPerBatch: 2, BatchesPerPartition: 3},
		"V3":                  {LedgersPerBatch: 8, MetaV3: true},
		"Protocol 30":         {LedgersPerBatch: 8, Protocol30: true},
		"undecodable":         {Undecodable: odd},
		"undecodable batches": {LedgersPerBatch: 16, Undecodable: odd, Protocol30: true},
		"64 pubnet ledgers":   {LedgersPerBatch: 64, PubnetSized: true},
	} {
		t.Run(name, func(t *testing.T) {
			lake.Chain, lake.Decoys = chain, true
			store, last := open(lake), uint32(127)
			if lake.PubnetSized {
				last = 63
			}
			var got Object
			for got.Ledgers.To < last {
				object := must(store.Read(t.Context(), got.Ledgers.To+1))
				if object.Ledgers.From != got.Ledgers.To+1 {
					t.Fatalf("%d follows %d", object.Ledgers.From, got.Ledgers.To)
				}
				got.Ledgers.To, got.Events, got.Undecoded = object.Ledgers.To, append(got.Events, object.Events...), append(got.Undecoded, object.Undecoded...)
			}
			want := chainEvents(chain, 2, last, lake.Undecodable)
			sameEvents(t, got.Events, want)
			var undecoded []uint32
			for _, event := range want {
				if event.Unverified {
					undecoded = append(undecoded, event.Ledger)
				}
			}
			if !slices.Equal(got.Undecoded, slices.Compact(undecoded)) {
				t.Errorf("undecoded: %v", got.Undecoded)
			}
		})
	}
}

// sample is a lake of ledgers 8 to 11, with an announcement in each.
func sample(lake devlake.Lake) *devlake.Lake {
	lake.Chain = devnet.NewChain(devnet.Config{Oldest: 8, Latest: 11})
	for ledger := 8; ledger <= 11; ledger++ {
		lake.Chain.Add(announcement(ledger).At(devnet.Position{Ledger: uint32(ledger), Tx: 1}))
	}
	return &lake
}

func TestOnlyTheContractsAnnouncementsCount(t *testing.T) {
	lake := sample(devlake.Lake{})
	want := chainEvents(lake.Chain, 8, 8, nil)
	at := func(tx uint32) devnet.Event { return announcement(0).At(devnet.Position{Ledger: 8, Tx: tx}) }
	elsewhere, renamed, forged := at(2), at(3), at(4)
	elsewhere.Contract = devnet.ContractID("other")
	renamed.Topics[0] = devnet.Symbol("announced")
	forged.Topics, forged.Value = nil, devnet.Bytes(slices.Concat(words(0, 1), announcer[:], words(1, 0), want[0].Body))
	lake.Chain.Add(elsewhere, renamed, forged)
	sameEvents(t, must(open(lake).Read(t.Context(), 8)).Events, want)
}

// Offsets in an unpacked devlake object.
const (
	versionAt  = 12
	hashAt     = 20
	protocolAt = 52
	valueArmAt = 132
)

func overwrite(raw []byte, at int, with ...uint32) []byte {
	return slices.Concat(raw[:at], words(with...), raw[at+4*len(with):])
}

func TestUpgradesHideNoAnnouncement(t *testing.T) {
	lake := sample(devlake.Lake{Decoys: true})
	raw := unpack(lake.Object(8))
	event := bytes.Index(raw, announcer[:]) - 8
	want := chainEvents(lake.Chain, 8, 8, func(uint32) bool { return true })
	for name, changed := range map[string][]byte{
		"meta version":      overwrite(raw, versionAt, 3),
		"longer meta ext":   slices.Concat(raw[:versionAt], words(2, 2, 0, 0, 0, 0), raw[hashAt:]),
		"StellarValue arm":  overwrite(raw, valueArmAt, 5),
		"event's extension": overwrite(raw, event, 1),
		"tx meta version":   bytes.Replace(raw, words(4, 0, 0, 1), words(5, 0, 0, 1), 1),
		"trailing field":    slices.Concat(raw, words(0)),
		"longer header":     slices.Concat(overwrite(raw, protocolAt, 31)[:valueArmAt+120], words(1), bytes.Repeat([]byte{9}, 60), raw[valueArmAt+120:]),
	} {
		t.Run(name, func(t *testing.T) {
			object := must(readPacked(1, 8, pack(changed)))
			if sameEvents(t, object.Events, want); !slices.Equal(object.Undecoded, []uint32{8}) {
				t.Errorf("undecoded: %v", object.Undecoded)
			}
		})
	}

	t.Run("a newer protocol that changes nothing", func(t *testing.T) {
		sameEvents(t, must(readPacked(1, 8, pack(overwrite(raw, protocolAt, 31)))).Events, chainEvents(lake.Chain, 8, 8, nil))
	})
	t.Run("a newer protocol that moves events", func(t *testing.T) {
		raw := overwrite(unpack(sample(devlake.Lake{}).Object(8)), protocolAt, 31)
		end := event + 48 + len(want[0].Body)
		moved := slices.Concat(raw[:event-4], words(0, 0, 0, 1, 0), raw[event:end], raw[end+12:])
		if size, err := walkLedger(moved[12:], readHeader(moved[12:], 8), nil, nil); err != nil || size != len(moved)-12 {
			t.Fatalf("the changed ledger should still decode: %v", err)
		}
		sameEvents(t, must(readPacked(1, 8, pack(moved))).Events, want)
	})
	t.Run("an address of a new kind in the announcement", func(t *testing.T) {
		lake := &devlake.Lake{Chain: devnet.NewChain(devnet.Config{Oldest: 8, Latest: 8}), Decoys: true}
		event := announcement(1).At(devnet.Position{Ledger: 8, Tx: 1})
		event.Value = devnet.Vec(slices.Concat(words(18, 99, 1, 2), announcer[:]), devnet.Bytes(announcer[:]), devnet.Bytes([]byte{1}))
		lake.Chain.Add(event)
		sameEvents(t, must(open(lake).Read(t.Context(), 8)).Events, chainEvents(lake.Chain, 8, 8, func(uint32) bool { return true }))
	})
}

// Whatever one word of a ledger becomes, outside the announcement, the announcement comes out or the read fails.
func TestNoChangedWordHidesAnAnnouncement(t *testing.T) {
	raw := unpack(sample(devlake.Lake{LedgersPerBatch: 2}).Object(8))
	var packed []byte
	store := storeOf(2, func(string) (io.ReadCloser, error) { return body(packed), nil })
	want := must(func() (Object, error) { packed = pack(raw); return store.Read(t.Context(), 8) }()).Events
	for at := 0; at < len(raw); at += 4 {
		for _, word := range []uint32{0, 1, 2, 77} {
			changed := overwrite(raw, at, word)
			packed = pack(changed)
			object, err := store.Read(t.Context(), 8)
			for _, event := range want {
				intact := bytes.Contains(changed, slices.Concat(announcer[:], words(1, 0), event.Body))
				if err == nil && intact && !slices.ContainsFunc(object.Events, func(e Event) bool { return bytes.Equal(e.Body, event.Body) }) {
					t.Errorf("%d at offset %d hid the announcement of ledger %d", word, at, event.Ledger)
				}
			}
		}
	}
}

func TestBatchWithoutHashes(t *testing.T) {
	lake := sample(devlake.Lake{})
	join := func() []byte {
		raw := words(8, 11, 4)
		for ledger := uint32(8); ledger <= 11; ledger++ {
			raw = append(raw, overwrite(unpack(lake.Object(ledger)), hashAt, make([]uint32, 8)...)[12:]...)
		}
		return pack(raw)
	}
	want := chainEvents(lake.Chain, 8, 11, nil)
	sameEvents(t, must(readPacked(4, 8, join())).Events, want)

	lake.Undecodable = func(ledger uint32) bool { return ledger == 9 }
	for i, event := range want[1:] {
		want[i+1] = Event{Contract: 1, Body: event.Body, Unverified: true}
	}
	object := must(readPacked(4, 8, join()))
	if sameEvents(t, object.Events, want); !slices.Equal(object.Undecoded, []uint32{9, 10, 11}) {
		t.Errorf("undecoded: %v", object.Undecoded)
	}
}

func TestLedgersLargerThanAWindow(t *testing.T) {
	lake := sample(devlake.Lake{LedgersPerBatch: 4})
	for tx := range 300 {
		flood := announcement(tx)
		flood.Metadata = make([]byte, 16_000)
		lake.Chain.Add(flood.At(devnet.Position{Ledger: 9, Tx: uint32(tx + 2)}))
	}
	sameEvents(t, must(open(lake).Read(t.Context(), 8)).Events, chainEvents(lake.Chain, 8, 11, nil))

	// This one is too large to decode, and has an announcement across the large window's end.
	single := sample(devlake.Lake{})
	raw := unpack(single.Object(8))
	second := unpack(single.Object(9))
	zeros := make([]byte, largeWindowSize+12-len(raw)-bytes.Index(second, []byte("announce")))
	object := must(readPacked(1, 8, slices.Concat(pack(raw), pack(zeros), pack(second))))
	if len(object.Events) != 2 || !bytes.Equal(object.Events[1].Body, chainEvents(single.Chain, 9, 9, nil)[0].Body) {
		t.Errorf("%+v", object.Events)
	}
}

func TestDamagedObjects(t *testing.T) {
	empty := &devlake.Lake{Chain: devnet.NewChain(devnet.Config{Oldest: 2, Latest: 99})}
	ledger := func(n uint32) []byte { return unpack(empty.Object(n))[12:] }
	good := pack(slices.Concat(words(8, 9, 2), ledger(8), ledger(9)))
	must(readPacked(2, 9, good))
	flipped := bytes.Clone(good)
	flipped[len(good)-1]++
	announced := unpack(sample(devlake.Lake{LedgersPerBatch: 2}).Object(8))
	for name, packed := range map[string][]byte{
		"empty":             nil,
		"a web page":        []byte("<html>Please sign in</html>"),
		"cut":               good[:len(good)-9],
		"bad checksum":      flipped,
		"trailing bytes":    slices.Concat(good, []byte("more")),
		"other range":       pack(slices.Concat(words(10, 11, 2), ledger(10), ledger(11))),
		"part of the range": pack(slices.Concat(words(8, 8, 1), ledger(8))),
		"wrong count":       pack(slices.Concat(words(8, 9, 1), ledger(8))),
		"no ledgers":        pack(words(8, 9, 2)),
		"one too few":       pack(slices.Concat(words(8, 9, 2), ledger(8))),
		"one too many":      pack(slices.Concat(announced, ledger(10))),
		"wrong first":       pack(slices.Concat(words(8, 9, 2), ledger(7), ledger(9))),
		"wrong second":      pack(slices.Concat(words(8, 9, 2), ledger(8), ledger(10))),
		"1 GiB zstd window": {0x28, 0xb5, 0x2f, 0xfd, 0, 20 << 3, 1, 0, 0},
		"bomb":              slices.Concat(good, bytes.Repeat(pack(make([]byte, 1<<20)), 1000)),
	} {
		_, err := readPacked(2, 9, packed)
		if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "ledger 9 (FFFFFFF7--8-9.xdr.zst)") {
			t.Errorf("%s: %v", name, err)
		}
	}

	endless := storeOf(1, func(string) (io.ReadCloser, error) {
		return io.NopCloser(readerFunc(func(p []byte) (int, error) { return len(p), nil })), nil
	})
	if _, err := endless.Read(t.Context(), 9); !errors.Is(err, ErrDamaged) {
		t.Error(err)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestTheReadersErrorsPassThrough(t *testing.T) {
	packed := sample(devlake.Lake{}).Object(8)
	cut := func(string) (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(bytes.NewReader(packed[:50]), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
	}
	for want, read := range map[error]objectsFunc{fs.ErrNotExist: absent, io.ErrUnexpectedEOF: cut} {
		_, err := storeOf(1, read).Read(t.Context(), 8)
		if !errors.Is(err, want) || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "ledger 8") {
			t.Errorf("%v, want %v", err, want)
		}
	}
}

func TestDownloadsStayWithinTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Every body is far above the estimate, so all that start must ask for more.
		const budget, size, count = 2 << 20, 1 << 20, 40
		d := newDownloads(budget, 1)
		var held atomic.Int64
		var group sync.WaitGroup
		finished := make(chan *download, count)
		ctx, cancel := context.WithCancel(t.Context())
		for range count {
			group.Go(func() {
				counted := readerFunc(func(p []byte) (int, error) { held.Add(int64(len(p))); return len(p), nil })
				if download, err := d.read(ctx, io.LimitReader(counted, size)); err == nil {
					finished <- download
				}
			})
		}
		for range count / 2 {
			if synctest.Wait(); held.Load() > budget+size {
				t.Fatalf("%d bytes are held", held.Load())
			}
			download := <-finished
			held.Add(-size)
			download.release()
		}
		cancel()
		group.Wait()
		close(finished)
		for download := range finished {
			download.release()
		}
		if !d.budget.TryAcquire(budget) || !d.overdraft.TryAcquire(1) {
			t.Error("cancelled downloads kept their share")
		}
	})
}

func TestConcurrentReads(t *testing.T) {
	chain, _ := devnet.Generate(devnet.Spec{Config: devnet.Config{Oldest: 100, Latest: 399}, Announcements: 600})
	store := open(&devlake.Lake{Chain: chain})
	objects := make([]Object, 300)
	var group sync.WaitGroup
	for i := range objects {
		group.Go(func() { objects[i] = must(store.Read(t.Context(), uint32(100+i))) })
	}
	group.Wait()
	for i, object := range objects {
		sameEvents(t, object.Events, chainEvents(chain, uint32(100+i), uint32(100+i), nil))
	}
}

func FuzzBatch(f *testing.F) {
	for _, lake := range []devlake.Lake{{}, {MetaV3: true, Decoys: true}, {Protocol30: true}, {Undecodable: func(uint32) bool { return true }}} {
		lake.LedgersPerBatch = 2
		f.Add(unpack(sample(lake).Object(8)))
	}
	buffer := make([]byte, windowSize)
	f.Fuzz(func(t *testing.T, raw []byte) {
		w := &window{ctx: t.Context(), source: bytes.NewReader(raw), limit: windowSize - 1, buffer: buffer}
		b := batch{Object: Object{Ledgers: span.Span{From: 8, To: 9}}, contracts: map[[32]byte]int{announcer: 0}}
		if err := b.read(w); err != nil && !errors.Is(err, ErrDamaged) {
			t.Fatal(err)
		}
		for _, event := range b.Events {
			if !isAnnouncement(event.Body) || !bytes.Contains(raw, slices.Concat(announcer[:], words(1, 0), event.Body)) {
				t.Fatalf("made up %+v", event)
			}
		}
	})
}

func FuzzStore(f *testing.F) {
	for _, size := range []uint32{1, 4} {
		f.Add(fmt.Appendf(nil, `{"networkPassphrase":"a","ledgersPerBatch":%d,"batchesPerPartition":2}`, size), sample(devlake.Lake{LedgersPerBatch: size}).Object(8))
	}
	shared := newUnpackers()
	f.Fuzz(func(t *testing.T, config, packed []byte) {
		store, err := Open(t.Context(), objectsFunc(func(key string) (io.ReadCloser, error) {
			if key == configKey {
				return body(config), nil
			}
			return body(packed), nil
		}), [][32]byte{announcer})
		var object Object
		if err == nil {
			store.unpackers = shared
			object, err = store.Read(t.Context(), 8)
		}
		if err != nil && !errors.Is(err, ErrDamaged) || err == nil && (object.Ledgers.From > 8 || object.Ledgers.To < 8) {
			t.Fatal(object, err)
		}
	})
}
