//go:build !wasm

package kernel

import (
	"crypto/sha256"

	"github.com/cloudflare/circl/dh/x25519"
)

// Sum256 returns the SHA-256 digest of data.
func Sum256(data []byte) [32]byte { return sha256.Sum256(data) }

func (w *plainWorkspace) x25519(batch []Candidate) {
	for i := range batch {
		u := x25519.Key(w.x[i].Bytes())
		// For a point of small order this reports failure and gives zero, which is the answer wanted.
		x25519.Shared((*x25519.Key)(&batch[i].Secret), (*x25519.Key)(&batch[i].Scalar), &u)
	}
}
