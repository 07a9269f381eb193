//go:build wasm && !kernels

package kernel

import "github.com/stealthscan/stealthscan/wasm/internal/kernel/sha2"

// Sum256 returns the SHA-256 digest of data.
func Sum256(data []byte) [32]byte { return sha2.Sum256(data) }

func (w *Workspace) x25519(batch []Candidate) { w.portableX25519(batch) }
