package devnet

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"slices"
	"strconv"

	"filippo.io/edwards25519"
	"golang.org/x/crypto/curve25519"
)

// Recipient is someone to pay. Its JSON form is a key file, and it converts to host.Key.
type Recipient struct {
	MetaAddress string `json:"metaAddress"`
	ViewingKey  string `json:"viewingKey"`
}

const metaAddressPrefix = "st:xlm:"

// DemoSignature is the wallet signature behind DemoRecipient(n).
func DemoSignature(n int) []byte {
	signature := sha512.Sum512([]byte("stealthscan demo recipient " + strconv.Itoa(n)))
	return signature[:]
}

// DemoRecipient returns the nth of a fixed series of keys. They are public: anyone can spend what they receive.
func DemoRecipient(n int) Recipient { return RecipientOf(DemoSignature(n)) }

// DemoRecipients returns the first count demo recipients.
func DemoRecipients(count int) []Recipient {
	recipients := make([]Recipient, count)
	for n := range recipients {
		recipients[n] = DemoRecipient(n)
	}
	return recipients
}

// RecipientOf derives a recipient from a wallet's signature.
func RecipientOf(signature []byte) Recipient {
	spending, viewing := hash("wraith:spending:", signature), hash("wraith:viewing:", signature)
	return Recipient{
		MetaAddress: metaAddressPrefix + hex.EncodeToString(slices.Concat(publicKey(spending), publicKey(viewing))),
		ViewingKey:  hex.EncodeToString(viewing),
	}
}

// Tag is what a sender puts in the first byte of the metadata.
type Tag int

const (
	// TagPublic hashes R and the recipient's public viewing key.
	TagPublic Tag = iota
	// TagLegacy hashes the shared secret.
	TagLegacy
	// TagVault is the first byte of R.
	TagVault
	// TagWrong is none of the above, so only a scan that ignores tags finds the payment.
	TagWrong
)

// Sender is one way to announce a payment.
type Sender struct {
	Scheme     uint32
	Layout     int
	Tag        Tag
	FifthTopic bool
	// BothLayouts makes a Generator repeat the announcement in the other layout, in the same transaction.
	BothLayouts bool
}

var (
	// LatestSender is the latest SDK: scheme 2, with the public tag.
	LatestSender = Sender{Scheme: 2, Layout: 2, Tag: TagPublic}
	// LegacySender is the first SDK: scheme 1, with the legacy tag.
	LegacySender = Sender{Scheme: 1, Layout: 1, Tag: TagLegacy}
	// Senders lists every known or proposed sender. A scan with default tags finds them all.
	Senders = []Sender{
		LatestSender,
		LegacySender,
		{Scheme: 1, Layout: 1, Tag: TagPublic},
		{Scheme: 2, Layout: 1, Tag: TagPublic},
		{Scheme: 1, Layout: 1, Tag: TagVault},
		{Scheme: 2, Layout: 1, Tag: TagVault},
		{Scheme: 2, Layout: 2, Tag: TagVault},
		{Scheme: 2, Layout: 2, Tag: TagPublic, FifthTopic: true},
		{Scheme: 2, Layout: 1, Tag: TagPublic, BothLayouts: true},
	}
)

// Pay announces the nth of a fixed series of payments to a recipient.
func (s Sender) Pay(to Recipient, n int) Announcement {
	return s.PayWithSeed(to, [32]byte(hash("stealthscan devnet payment "+strconv.Itoa(n), []byte(to.MetaAddress))))
}

// PayWithSeed announces a payment whose ephemeral key comes from seed.
func (s Sender) PayWithSeed(to Recipient, seed [32]byte) Announcement {
	keys := must(hex.DecodeString(to.MetaAddress[len(metaAddressPrefix):]))
	spendingKey, viewingKey, ephemeralKey := keys[:32], keys[32:], publicKey(seed[:])

	scalar := sha512.Sum512(seed[:])
	shared := must(curve25519.X25519(scalar[:32], point(viewingKey).BytesMontgomery()))
	wide := append(hash("wraith:scalar:", shared), make([]byte, 32)...)
	stealth := new(edwards25519.Point).ScalarBaseMult(must(edwards25519.NewScalar().SetUniformBytes(wide)))
	stealth.Add(stealth, point(spendingKey))

	tags := [...]byte{
		TagPublic: hash("wraith:stellar:view-tag:v2:", ephemeralKey, viewingKey)[0],
		TagLegacy: hash("wraith:tag:", shared)[0],
		TagVault:  ephemeralKey[0],
		TagWrong:  0,
	}
	for slices.Contains(tags[:TagWrong], tags[TagWrong]) {
		tags[TagWrong]++
	}
	return Announcement{
		Layout: s.Layout, Scheme: s.Scheme, FifthTopic: s.FifthTopic,
		StealthKey: [32]byte(stealth.Bytes()), Caller: [32]byte(hash("caller", seed[:])),
		EphemeralPubKey: [32]byte(ephemeralKey), Metadata: []byte{tags[s.Tag]},
	}
}

func hash(prefix string, parts ...[]byte) []byte {
	sum := sha256.Sum256(append([]byte(prefix), slices.Concat(parts...)...))
	return sum[:]
}

func publicKey(seed []byte) []byte { return ed25519.NewKeyFromSeed(seed).Public().(ed25519.PublicKey) }

func point(encoded []byte) *edwards25519.Point {
	return must(new(edwards25519.Point).SetBytes(encoded))
}
