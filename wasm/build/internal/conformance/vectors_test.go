package conformance

import (
	"crypto/ed25519"
	"encoding/base32"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stealthscan/stealthscan/internal/shareddata"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
	"github.com/stealthscan/stealthscan/wasm/internal/matching/matcher"
	"github.com/stealthscan/stealthscan/wasm/internal/protocol/stealth"
)

type hexBytes []byte

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

func (h hexBytes) array() *[32]byte { return (*[32]byte)(h) }

type scalar struct{ LE hexBytes }

type announced struct {
	Recipient            int
	EphemeralPubKey      hexBytes
	PublicTag, LegacyTag byte
	StealthAddress       string
	StealthPrivateScalar scalar
}

func (a announced) key() [32]byte {
	return [32]byte(must(base32.StdEncoding.DecodeString(a.StealthAddress))[1:])
}

type vectors struct {
	Keys []struct {
		Signature, SpendingKey, SpendingPubKey, ViewingKey, ViewingPubKey hexBytes
		SpendingScalar, ViewingScalar                                     scalar
		MetaAddress                                                       string
	}
	Sends []struct {
		announced
		EphemeralSeed, SharedSecret, StealthPubKey, Message, Signature hexBytes
		HashScalar                                                     scalar
	}
	Edges []struct {
		announced
		Name, Expect            string
		UnvalidatedSharedSecret hexBytes
	}
}

var stdin = sync.OnceValue(func() []byte { return must(io.ReadAll(os.Stdin)) })

// vectorsText reads vectors.json. A browser has no files, so the build with generated kernels is handed it.
func vectorsText(t *testing.T) []byte {
	if runtime.GOOS == "wasip1" {
		return stdin()
	}
	return must(os.ReadFile(shareddata.Path(t, "vectors.json")))
}

func loadVectors(t *testing.T) (v vectors, keys []matcher.Key) {
	if err := json.Unmarshal(vectorsText(t), &v); err != nil {
		t.Fatal(err)
	}
	if len(v.Keys) == 0 || len(v.Sends) == 0 || len(v.Edges) == 0 {
		t.Fatal("vectors.json lacks a section")
	}
	for _, key := range v.Keys {
		address := stealth.MetaAddress{Spending: *key.SpendingPubKey.array(), Viewing: *key.ViewingPubKey.array()}
		keys = append(keys, matcher.Key{Address: address, ViewingSeed: *key.ViewingKey.array()})
	}
	return v, keys
}

func TestVectors(t *testing.T) {
	v, keys := loadVectors(t)
	matcher := matcher.New(keys)

	// checkMatches announces a under both tags and both schemes, in each mode.
	checkMatches := func(t *testing.T, a announced, genuine bool) {
		t.Helper()
		for _, c := range []struct {
			tags        job.Tags
			tag, scheme byte
		}{
			{job.Auto, a.PublicTag, 1}, {job.Auto, a.PublicTag, 2}, {job.Auto, a.LegacyTag, 1}, {job.Auto, a.EphemeralPubKey[0], 2},
			{job.Public, a.PublicTag, 1}, {job.Legacy, a.LegacyTag, 2}, {job.Ignore, ^a.PublicTag, 2},
		} {
			key := a.key()
			record := job.Record{R: *a.EphemeralPubKey.array(), Address: [8]byte(key[:]), Tag: c.tag, Scheme: c.scheme}
			hits := matcher.Run(job.Job{Tags: c.tags, First: a.Recipient, End: a.Recipient + 1, Records: []job.Record{record}}, nil)
			var want []job.Hit
			if genuine {
				want = append(want, job.NewHit(0, a.Recipient, key))
			}
			if !slices.Equal(hits, want) {
				t.Errorf("R = %x, %+v: got %v, want %v", a.EphemeralPubKey, c, hits, want)
			}
		}
	}
	secretOf := func(a announced) [32]byte {
		batch := []kernel.Candidate{{Scalar: *v.Keys[a.Recipient].ViewingScalar.LE.array(), Peer: *a.EphemeralPubKey.array()}}
		new(kernel.Workspace).SharedSecrets(batch)
		return batch[0].Secret
	}

	t.Run("keys", func(t *testing.T) {
		for i, key := range v.Keys {
			want := stealth.Keys{
				SpendingSeed: *key.SpendingKey.array(), SpendingScalar: *key.SpendingScalar.LE.array(), SpendingPub: *key.SpendingPubKey.array(),
				ViewingSeed: *key.ViewingKey.array(), ViewingScalar: *key.ViewingScalar.LE.array(), ViewingPub: *key.ViewingPubKey.array(),
			}
			if stealth.DeriveKeys((*[64]byte)(key.Signature)) != want {
				t.Errorf("key %d: wrong keys", i)
			}
			if parsed, err := stealth.ParseMetaAddress(key.MetaAddress); parsed != keys[i].Address || parsed.String() != key.MetaAddress {
				t.Errorf("key %d: got %v, %v", i, parsed, err)
			}
		}
	})

	t.Run("sends", func(t *testing.T) {
		for i, send := range v.Sends {
			to, r, key := keys[send.Recipient], send.EphemeralPubKey.array(), send.StealthPubKey.array()
			want := stealth.Payment{R: *r, Key: send.key(), PublicTag: send.PublicTag, LegacyTag: send.LegacyTag}
			if got, err := stealth.Send(to.Address, send.EphemeralSeed.array()); got != want {
				t.Errorf("send %d: got %+v, %v", i, got, err)
			}
			if secretOf(send.announced) != *send.SharedSecret.array() {
				t.Errorf("send %d: wrong shared secret", i)
			}
			for _, tag := range []byte{send.PublicTag, send.LegacyTag, send.PublicTag + 1, send.LegacyTag + 1} {
				h, derived, ok := stealth.Check(r, &to.ViewingSeed, &to.Address.Spending, tag)
				if ok != (tag == send.PublicTag || tag == send.LegacyTag) || ok && (h != *send.HashScalar.LE.array() || derived != *key) {
					t.Errorf("send %d, tag %d: Check gave %x, %x, %v", i, tag, h, derived, ok)
				}
			}
			private, err := stealth.PrivateScalar(v.Keys[send.Recipient].SpendingScalar.LE.array(), &to.ViewingSeed, r)
			if private != *send.StealthPrivateScalar.LE.array() {
				t.Errorf("send %d: wrong private scalar, %v", i, err)
			}
			if signature := stealth.Sign(&private, key, send.Message); signature != [64]byte(send.Signature) || !ed25519.Verify(key[:], send.Message, signature[:]) {
				t.Errorf("send %d: wrong signature", i)
			}
			checkMatches(t, send.announced, true)
		}
	})

	t.Run("edges", func(t *testing.T) {
		for _, edge := range v.Edges {
			to, r, genuine := keys[edge.Recipient], edge.EphemeralPubKey.array(), edge.Expect == "match"
			if secretOf(edge.announced) != *edge.UnvalidatedSharedSecret.array() {
				t.Errorf("%s: wrong shared secret", edge.Name)
			}
			for _, tag := range []byte{edge.PublicTag, edge.LegacyTag} {
				if _, key, ok := stealth.Check(r, &to.ViewingSeed, &to.Address.Spending, tag); ok != genuine || ok && key != edge.key() {
					t.Errorf("%s: Check gave %x, %v", edge.Name, key, ok)
				}
			}
			private, err := stealth.PrivateScalar(v.Keys[edge.Recipient].SpendingScalar.LE.array(), &to.ViewingSeed, r)
			if (err == nil) != genuine || genuine && private != *edge.StealthPrivateScalar.LE.array() {
				t.Errorf("%s: wrong private scalar, %v", edge.Name, err)
			}
			checkMatches(t, edge.announced, genuine)
		}
	})
}
