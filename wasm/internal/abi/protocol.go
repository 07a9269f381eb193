package abi

import (
	"crypto/subtle"

	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/protocol/stealth"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// word returns the ith 32 bytes of an input.
func word(input []byte, i int) *[32]byte { return (*[32]byte)(input[32*i:]) }

func metaAddressIn(input []byte) stealth.MetaAddress {
	return stealth.MetaAddress{Spending: *word(input, 0), Viewing: *word(input, 1)}
}

// join builds a reply in the memory that Wipe clears.
func (c *Core) join(parts ...[]byte) []byte {
	c.reply = c.reply[:0]
	for _, part := range parts {
		c.reply = append(c.reply, part...)
	}
	return c.reply
}

func isZeros(secret []byte) bool {
	return subtle.ConstantTimeCompare(secret, make([]byte, len(secret))) == 1
}

// account returns the G… address of a public key.
func account(key *[32]byte) []byte { return text.AppendStrkey(nil, text.Account, key[:]) }

// DecodeSignature returns the bytes of a signature that is text.
func (c *Core) DecodeSignature(_ uint32, pasted []byte) ([]byte, *fault.Error) {
	signature, err := stealth.ParseSignature(pasted)
	if err != nil {
		return nil, invalid(err.Error())
	}
	return c.join(signature[:]), nil
}

// DeriveKeys derives a recipient's keys from a wallet's signature.
func (c *Core) DeriveKeys(_ uint32, signature []byte) ([]byte, *fault.Error) {
	if err := sized(signature, 64, "the signature"); err != nil {
		return nil, err
	}
	if isZeros(signature) {
		return nil, invalid("the signature is all zeros, as from a wallet that failed or a mock, so anyone could derive its keys. Ask the wallet to sign again")
	}
	k := stealth.DeriveKeys((*[64]byte)(signature))
	return c.join(k.SpendingSeed[:], k.SpendingScalar[:], k.SpendingPub[:], k.ViewingSeed[:], k.ViewingScalar[:], k.ViewingPub[:]), nil
}

// EncodeMetaAddress returns the text of a meta-address, in lower case or with its checksum.
func (c *Core) EncodeMetaAddress(withChecksum uint32, input []byte) ([]byte, *fault.Error) {
	if err := sized(input, 64, "the two public keys"); err != nil {
		return nil, err
	}
	address := metaAddressIn(input)
	if err := address.Validate(); err != nil {
		return nil, invalidKey(err.Error())
	}
	if withChecksum != 0 {
		return []byte(address.WithChecksum()), nil
	}
	return []byte(address.String()), nil
}

// DecodeMetaAddress returns the two keys of a meta-address.
func (c *Core) DecodeMetaAddress(_ uint32, input []byte) ([]byte, *fault.Error) {
	address, err := stealth.ParseMetaAddress(string(input))
	if err != nil {
		return nil, invalidKey(err.Error())
	}
	return c.join(address.Spending[:], address.Viewing[:]), nil
}

// Send makes a payment's stealth address and announcement. The input is the two public keys, and may go on with the ephemeral seed.
func (c *Core) Send(legacy uint32, input []byte) ([]byte, *fault.Error) {
	var seed [32]byte
	defer clear(seed[:])
	if len(input) == 64 {
		if isRandom := c.drawSeed(&seed); !isRandom {
			return nil, invalid("the source of random numbers does not work, as with a mock or a stub of crypto.getRandomValues, so anyone could trace this payment. Give the platform a real one")
		}
	} else {
		if err := sized(input, 96, "the two public keys and the seed"); err != nil {
			return nil, err
		}
		seed = *word(input, 2)
	}
	if isZeros(seed[:]) {
		return nil, invalid("the ephemeral seed is all zeros, so anyone could trace this payment. Leave it out, or give a random one")
	}
	payment, err := stealth.Send(metaAddressIn(input), &seed)
	if err != nil {
		return nil, invalidKey(err.Error())
	}
	tag, scheme := payment.Tag(legacy != 0)
	return c.join(payment.R[:], payment.Key[:], []byte{tag, scheme}, account(&payment.Key)), nil
}

// drawSeed draws twice, which shows up a host that fills in nothing, or the same bytes each time.
func (c *Core) drawSeed(seed *[32]byte) (isRandom bool) {
	var other [32]byte
	defer clear(other[:])
	c.host.Random(seed[:])
	c.host.Random(other[:])
	return subtle.ConstantTimeCompare(seed[:], other[:]) == 0
}

// Check derives the stealth key behind an announcement whose public or legacy tag fits.
func (c *Core) Check(tag uint32, input []byte) ([]byte, *fault.Error) {
	if err := sized(input, 96, "the three keys"); err != nil {
		return nil, err
	}
	r := word(input, 0)
	viewingSeed := word(input, 1)
	spendingPub := word(input, 2)
	h, key, ok := stealth.Check(r, viewingSeed, spendingPub, byte(tag))
	if !ok || tag > 255 {
		return nil, nil
	}
	return c.join(h[:], key[:], account(&key)), nil
}

// PrivateScalar derives the scalar that spends a payment.
func (c *Core) PrivateScalar(_ uint32, input []byte) ([]byte, *fault.Error) {
	if err := sized(input, 96, "the three keys"); err != nil {
		return nil, err
	}
	spendingScalar := word(input, 0)
	viewingSeed := word(input, 1)
	r := word(input, 2)
	scalar, err := stealth.PrivateScalar(spendingScalar, viewingSeed, r)
	if err != nil {
		return nil, invalid(err.Error())
	}
	return c.join(scalar[:]), nil
}

// Sign signs a message with a stealth private scalar.
func (c *Core) Sign(_ uint32, input []byte) ([]byte, *fault.Error) {
	if err := sized(input[:min(len(input), 64)], 64, "the scalar and its public key"); err != nil {
		return nil, err
	}
	scalar := word(input, 0)
	publicKey := word(input, 1)
	message := input[64:]
	// Two signatures of one message under different public keys would give the scalar away.
	if !stealth.Owns(scalar, publicKey) {
		return nil, invalidKey("the stealth address does not belong to the key that is to sign for it")
	}
	signature := stealth.Sign(scalar, publicKey, message)
	// So would a faulty signature beside a sound one.
	if !stealth.Verify(publicKey, message, &signature) {
		return nil, fault.New(fault.Engine, "a signature came out wrong, and was thrown away. This machine or its WebAssembly engine miscalculates, so sign on another")
	}
	return c.join(signature[:]), nil
}
