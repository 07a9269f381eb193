package keyfile

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/json"

	"github.com/stealthscan/stealthscan/host"
)

// openKit decrypts a recovery kit of the Wraith demo wallet. The core has checked its fields.
func openKit(seal []byte, askPassphrase func() (string, error)) (string, error) {
	const keySize = 32
	var kit struct {
		Salt, IV, Ciphertext host.Hex
		Iterations           int
	}
	if err := json.Unmarshal(seal, &kit); err != nil {
		return "", err
	}
	passphrase, err := askPassphrase()
	if err != nil {
		return "", err
	}
	// That wallet does not normalise a passphrase, so neither can this.
	key, err := pbkdf2.Key(sha256.New, passphrase, kit.Salt, kit.Iterations, keySize)
	if err != nil {
		return "", err
	}
	defer clear(key)
	block, _ := aes.NewCipher(key) // These fail only for a key or a block of another size.
	aead, _ := cipher.NewGCM(block)
	plain, err := aead.Open(nil, kit.IV, kit.Ciphertext, nil)
	if err != nil {
		return "", errWrongPassphrase
	}
	defer clear(plain)
	return string(plain), nil
}
