package lake

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stellar/go-stellar-sdk/strkey"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	testEncoder = must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20)))
	testDecoder = must(zstd.NewReader(nil))
	announcer   = contractID(devnet.Contract)
)

func pack(raw []byte) []byte      { return testEncoder.EncodeAll(raw, nil) }
func unpack(packed []byte) []byte { return must(testDecoder.DecodeAll(packed, nil)) }

func contractID(id string) [32]byte {
	return [32]byte(strkey.MustDecode(strkey.VersionByteContract, id))
}

func words(words ...uint32) (data []byte) {
	for _, word := range words {
		data = binary.BigEndian.AppendUint32(data, word)
	}
	return data
}

type objectsFunc func(key string) (io.ReadCloser, error)

func (f objectsFunc) ReadObject(_ context.Context, key string) (io.ReadCloser, error) { return f(key) }

func body(content []byte) io.ReadCloser { return io.NopCloser(bytes.NewReader(content)) }

// storeOf opens a store with no partitions, whose objects come from read.
func storeOf(ledgersPerBatch uint32, read objectsFunc) *Store {
	return open(objectsFunc(func(key string) (io.ReadCloser, error) {
		if key == configKey {
			return body(fmt.Appendf(nil, `{"networkPassphrase":"test","ledgersPerBatch":%d}`, ledgersPerBatch)), nil
		}
		return read(key)
	}))
}

func open(objects Objects) *Store {
	return must(Open(context.Background(), objects, [][32]byte{{1}, announcer}))
}

// readPacked reads packed as the object for a ledger.
func readPacked(ledgersPerBatch, ledger uint32, packed []byte) (Object, error) {
	return storeOf(ledgersPerBatch, func(string) (io.ReadCloser, error) { return body(packed), nil }).Read(context.Background(), ledger)
}

func absent(string) (io.ReadCloser, error) { return nil, fs.ErrNotExist }

func eventBody(event devnet.Event) []byte {
	return slices.Concat(words(uint32(len(event.Topics))), slices.Concat(event.Topics...), event.Value)
}

// chainEvents is what a store of the chain should yield.
func chainEvents(chain *devnet.Chain, first, last uint32, undecodable func(uint32) bool) (events []Event) {
	for e := range chain.Events(first, last) {
		event := Event{Ledger: e.Ledger, ClosedAt: chain.CloseTime(e.Ledger).Unix(), Contract: 1, Body: eventBody(e), Unverified: true}
		if undecodable == nil || !undecodable(e.Ledger) {
			event.Tx, event.Op, event.Index, event.TxHash, event.Unverified = e.Tx, e.Op, e.Index, e.TxHash(), false
		}
		events = append(events, event)
	}
	return events
}

func sameEvents(t *testing.T, got, want []Event) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d events, want %d", len(got), len(want))
	}
	for i := range got {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("event %d is\n%+v, want\n%+v", i, got[i], want[i])
		}
	}
}

func announcement(n int) devnet.Announcement {
	return devnet.Announcement{Scheme: 1, EphemeralPubKey: [32]byte{byte(n), byte(n >> 8)}, Metadata: []byte{7}}
}
