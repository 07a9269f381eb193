package host_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/shareddata"
)

type vectorAnnouncement struct {
	Recipient                           int
	EphemeralPubKey, Message, Signature host.Hex
	StealthAddress, Expect              string
	PublicTag, LegacyTag                byte
}

func (v vectorAnnouncement) announce(scheme uint32, tag byte) host.Announcement {
	return host.Announcement{SchemeID: scheme, StealthAddress: v.StealthAddress, EphemeralPubKey: v.EphemeralPubKey, Metadata: []byte{tag}}
}

func TestReferenceVectors(t *testing.T) {
	var vectors struct {
		Keys []struct {
			host.Key
			Signature host.Hex
		}
		Sends, Edges []vectorAnnouncement
	}
	shareddata.JSON(t, "vectors.json", &vectors)
	var identities []*host.Identity
	var keys []host.Key
	for i, v := range vectors.Keys {
		identity, err := host.DeriveIdentity(v.Signature)
		if err != nil || identity.Key() != v.Key {
			t.Fatal("key", i, err)
		}
		identities, keys = append(identities, identity), append(keys, v.Key)
	}
	for i, v := range vectors.Sends {
		if signature, err := identities[v.Recipient].Sign(host.Match{Announcement: v.announce(2, 0)}, v.Message); err != nil || !bytes.Equal(signature, v.Signature) {
			t.Fatal("send", i, err)
		}
	}

	var announcements []host.Announcement
	var want []host.Match
	for _, v := range append(vectors.Sends, vectors.Edges...) {
		both := []host.Announcement{v.announce(2, v.PublicTag), v.announce(1, v.LegacyTag)}
		if announcements = append(announcements, both...); v.Expect != "no match" {
			want = append(want, host.Match{Announcement: both[0], MetaAddress: keys[v.Recipient].MetaAddress}, host.Match{Announcement: both[1], MetaAddress: keys[v.Recipient].MetaAddress})
		}
	}
	source := func(yield func(host.Announcement, error) bool) {
		for i := 0; i < len(announcements) && yield(announcements[i], nil); i++ {
		}
	}
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		got, err := collect(scanner.ScanAnnouncements(t.Context(), source, host.StreamOptions{Keys: keys}))
		if err != nil || !slices.Equal(asJSON(got), asJSON(want)) {
			t.Fatalf("got %d matches, want %d: %v", len(got), len(want), err)
		}
	})
}

func TestAnIdentitySignsOnlyForItsOwnAddresses(t *testing.T) {
	identity, _ := host.DeriveIdentity(devnet.DemoSignature(0))
	_, err := identity.Sign(host.Match{Announcement: paymentTo(bob, 0)}, nil)
	wantError(t, err, host.ErrInvalidKey, "does not belong")
	_, err = identity.Sign(host.Match{}, nil)
	wantError(t, err, host.ErrInvalidArgument)
	_, err = host.DeriveIdentity(make([]byte, 63))
	wantError(t, err, host.ErrInvalidArgument, "64 bytes")
	_, err = host.NewPayment(alice.MetaAddress[:100])
	wantError(t, err, host.ErrInvalidKey)
}
