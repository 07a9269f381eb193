//go:build !wasip1

package settings

import "github.com/stealthscan/stealthscan/wasm/internal/sources/rpc"

func init() { kinds = append(kinds, &rpc.LedgersKind) }
