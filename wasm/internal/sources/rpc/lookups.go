package rpc

import "github.com/stealthscan/stealthscan/wasm/internal/sources/source"

// lookupServer is an RPC server that is only asked for ledger entries, so its window is of no interest.
type lookupServer struct{ source.Source }

// NewLookupServer returns a source that is introduced by its network alone. On another network, every account would look absent.
func NewLookupServer() source.Source {
	s := New(&source.Env{Concurrency: 1, NeedsNetwork: true})
	s.Facts().Described = true
	return lookupServer{s}
}

func (lookupServer) Introduction() []source.Question {
	return []source.Question{{Topic: source.Network}}
}
