package keyfile

import (
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/crypto/argon2"
	"golang.org/x/crypto/chacha20poly1305"
	"golang.org/x/text/unicode/norm"

	"github.com/stealthscan/stealthscan/host"
)

const (
	kdfName    = "argon2id"
	cipherName = "xchacha20-poly1305"
	saltSize   = 16
	// associatedData ties a ciphertext to this format. The other fields need
	// no such tie, since a change to any of them changes the key or the nonce.
	associatedData = "stealthscan key file 1"

	// A file sets the cost of opening it, so a damaged one could otherwise take all memory or time.
	maxMemoryKiB = 1 << 20
	maxPasses    = 10
	maxLanes     = 16
)

var errDamaged = errors.New("it is encrypted and damaged: make it again with 'stealthscan keys'")

// envelope is an encrypted key file. Its ciphertext holds the text of a plain key file.
type envelope struct {
	Version    int      `json:"version"`
	KDF        string   `json:"kdf"`
	MemoryKiB  uint32   `json:"memoryKiB"`
	Passes     uint32   `json:"passes"`
	Lanes      uint32   `json:"lanes"`
	Salt       host.Hex `json:"salt"`
	Cipher     string   `json:"cipher"`
	Nonce      host.Hex `json:"nonce"`
	Ciphertext host.Hex `json:"ciphertext"`
}

// Encrypt seals the text of a plain key file, at the cost that RFC 9106 advises where memory is scarce.
func Encrypt(plain []byte, passphrase string) []byte {
	return encrypt(plain, passphrase, envelope{MemoryKiB: 64 << 10, Passes: 3, Lanes: 4})
}

// encrypt takes an envelope in which only the costs are set.
func encrypt(plain []byte, passphrase string, e envelope) []byte {
	e.Version = version
	e.KDF = kdfName
	e.Cipher = cipherName
	e.Salt = random(saltSize)
	e.Nonce = random(chacha20poly1305.NonceSizeX)
	e.Ciphertext = e.aead(passphrase).Seal(nil, e.Nonce, plain, []byte(associatedData))
	return indented(e)
}

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data) // It never fails.
	return data
}

func (e envelope) aead(passphrase string) cipher.AEAD {
	// Keyboards differ on whether é is one character or two.
	normalized := norm.NFC.String(passphrase)
	key := argon2.IDKey([]byte(normalized), e.Salt, e.Passes, e.MemoryKiB, uint8(e.Lanes), chacha20poly1305.KeySize)
	aead, _ := chacha20poly1305.NewX(key) // It fails only for a key of another size.
	return aead
}

// check refuses an envelope that this release cannot open, or should not try to.
func (e envelope) check() error {
	switch {
	case len(e.Salt) != saltSize, len(e.Nonce) != chacha20poly1305.NonceSizeX:
		return errDamaged
	case e.KDF != kdfName, e.Cipher != cipherName:
		return fmt.Errorf("it is not encrypted with %s and %s, the only kind that this release reads", kdfName, cipherName)
	case !e.costIsWithinLimits():
		return fmt.Errorf("its %s cost is outside the limits of %d KiB, %d passes and %d lanes", kdfName, maxMemoryKiB, maxPasses, maxLanes)
	}
	return nil
}

func (e envelope) costIsWithinLimits() bool {
	const minKiBPerLane = 8 // RFC 9106 requires it.
	passesOK := 1 <= e.Passes && e.Passes <= maxPasses
	lanesOK := 1 <= e.Lanes && e.Lanes <= maxLanes
	memoryOK := minKiBPerLane*e.Lanes <= e.MemoryKiB && e.MemoryKiB <= maxMemoryKiB
	return passesOK && lanesOK && memoryOK
}

// decrypt returns the text of the plain key file in an envelope. It asks for no passphrase if the envelope is unusable.
func decrypt(seal []byte, askPassphrase func() (string, error)) (string, error) {
	var sealed envelope
	if err := json.Unmarshal(seal, &sealed); err != nil {
		return "", errDamaged
	}
	if err := sealed.check(); err != nil {
		return "", err
	}
	passphrase, err := askPassphrase()
	if err != nil {
		return "", err
	}
	plain, err := sealed.aead(passphrase).Open(nil, sealed.Nonce, sealed.Ciphertext, []byte(associatedData))
	if err != nil {
		return "", errWrongPassphrase
	}
	return string(plain), nil
}
