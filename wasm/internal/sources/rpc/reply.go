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
	server *server
	// bytes counts what has arrived. Once it passes maxBytes, nothing more is read.
	bytes, maxBytes int
	// enough, if it is set, says when the rest of the reply can be left unread.
	enough func(*event.Reply) bool
}

// newAnswer returns the reader of a reply whose announcements, if it has any, are not wanted.
func newAnswer(s *server) *reply {
	const maxBytes = 4 << 20
	return &reply{Reader: s.newReader(event.Filter{}, nil), server: s, maxBytes: maxBytes}
}

// Head reads on after the statuses in which a gateway may wrap a JSON-RPC error.
func (r *reply) Head(status uint32) bool {
	const (
		badRequest    = 400
		unprocessable = 422
	)
	return status == fetch.StatusOK || status == badRequest || status == unprocessable
}

func (r *reply) Write(chunk []byte) (news, more bool) {
	r.bytes += len(chunk)
	if r.bytes > r.maxBytes {
		return false, false
	}
	r.Reader.Write(chunk)
	return false, r.Problem == "" && !r.satisfied()
}

func (r *reply) Size() int { return 0 }

func (r *reply) satisfied() bool { return r.enough != nil && r.enough(&r.Reply) }

// finish gives the reader back to the server, and returns any trouble with the reply's transport or syntax.
// If there is none, the reply is a result or a JSON-RPC error, which the caller has yet to judge.
func (r *reply) finish(end fetch.Ending) source.Trouble {
	r.server.readers = append(r.server.readers, r.Reader)
	whole := end.Cut == fetch.NotCut && end.Failure == wire.None
	if whole {
		r.Close()
	}
	// A JSON-RPC error says more than the HTTP status that it came with.
	isRefusal := whole && r.Problem == "" && r.Reply.IsError
	t := source.TroubleOf(end)
	switch {
	case isRefusal || r.satisfied():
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
