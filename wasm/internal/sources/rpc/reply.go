package rpc

import (
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// reply reads a JSON-RPC reply as it arrives. It is the fetch.Reader of a question.
type reply struct {
	*event.Reader
	server          *server
	bytes, maxBytes int
	// enough, if it is set, says when the rest of the reply can be left unread.
	enough func(*event.Reply) bool
}

func newAnswer(s *server) *reply {
	const maxBytes = 4 << 20
	return &reply{Reader: s.newReader(event.Filter{}, nil), server: s, maxBytes: maxBytes}
}

// Head reads on after the statuses in which a gateway may wrap a JSON-RPC error.
func (r *reply) Head(status uint32) bool {
	return status == fetch.StatusOK || status == 400 || status == 422
}

func (r *reply) Write(chunk []byte) (news, more bool) {
	if r.bytes += len(chunk); r.bytes > r.maxBytes {
		return false, false
	}
	r.Reader.Write(chunk)
	return false, r.Problem == "" && !r.satisfied()
}

func (r *reply) Size() int { return 0 }

func (r *reply) satisfied() bool { return r.enough != nil && r.enough(&r.Reply) }

// finish returns the trouble with all but the reply's content. With none, the reply is a result or a JSON-RPC error.
func (r *reply) finish(end fetch.Ending) source.Trouble {
	r.server.readers = append(r.server.readers, r.Reader)
	whole := end.Cut == fetch.NotCut && end.Failure == wire.None
	if whole {
		r.Close()
	}
	switch t := source.TroubleOf(end); {
	case whole && r.Problem == "" && r.Reply.IsError, r.satisfied():
		return source.Trouble{}
	case t.Cure != source.None:
		return t
	case r.bytes > r.maxBytes:
		return tooLarge("a reply is larger than " + text.Int(r.maxBytes>>20) + " MiB")
	case r.Oversized:
		return tooLarge(r.Problem)
	case r.Problem != "":
		return source.Trouble{Cure: source.Retry, Cause: r.Problem}
	}
	return source.Trouble{}
}

func tooLarge(cause string) source.Trouble {
	return source.Trouble{Cure: source.Oversized, Code: fault.BadData, Cause: cause, Advice: "Use another source"}
}
