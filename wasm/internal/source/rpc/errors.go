package rpc

import (
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/source"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

// The codes of JSON-RPC errors.
const (
	invalidRequest = -32600
	noSuchMethod   = -32601
	invalidParams  = -32602
	internalError  = -32603
	timedOut       = -32001
	queueFull      = -32098
)

// refusal is a JSON-RPC error. Providers have codes and words of their own, so this is the one place that reads a server's prose.
type refusal struct {
	code        int64
	said, words string // words is said in lower case
}

func refusalIn(reply *event.Reply) refusal {
	return refusal{reply.ErrorCode, reply.ErrorMessage, strings.ToLower(reply.ErrorMessage)}
}

func (r refusal) mentions(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(r.words, phrase) })
}

func (r refusal) with(cure source.Cure) source.Trouble {
	return source.Trouble{Cure: cure, Cause: "error " + text.Int(r.code), Said: r.said}
}

func (r refusal) limitsRate() bool {
	return r.code == 429 || r.code == -32005 || r.code == -32029 || r.mentions("rate limit", "too many requests")
}

// trouble reads the errors that mean the same for every request.
func (r refusal) trouble() source.Trouble {
	t := r.with(source.Retry)
	switch {
	case r.limitsRate():
		t.Load = fetch.RateLimited
	case r.code == queueFull:
		t.Load = fetch.Overloaded
	case r.code == timedOut:
		t.Cure, t.Load = source.Narrow, fetch.TooSlow
	case r.code == noSuchMethod || r.code == invalidParams || r.code == 401 || r.code == 403:
		t.Cure, t.Advice = source.Refuse, "Check that the URL is a Stellar RPC server, v23 or later, that you may use"
	}
	return t
}

// mayCapSpan reports whether the error could be a provider's cap on a request's size. Under
// invalidRequest any words could be, though they are more often a database's passing failure.
func (r refusal) mayCapSpan(limit int) bool {
	return !r.limitsRate() && (r.code == invalidRequest || r.code == invalidParams && limit > 1 && r.mentions("range", "limit", "too large", "too many"))
}

// window reads "… must be within the ledger range: A - B".
func (r refusal) window() (oldest, latest event.Mark, ok bool) {
	_, numbers, _ := strings.Cut(r.words, "within the ledger range:")
	oldest.Ledger, latest.Ledger = numberAfter(numbers, " "), numberAfter(numbers, " - ")
	return oldest, latest, oldest.Ledger > 0 && oldest.Ledger <= latest.Ledger
}

// pageLimit reads "limit must not exceed N", or a provider's own words for it. With no number, it tries half.
func (r refusal) pageLimit(asked int) (limit int, ok bool) {
	if r.code != invalidParams || !r.mentions("limit", "page size") || r.mentions("range", "ledger", "rate") {
		return 0, false
	}
	limit = asked / 2
	if digit := strings.IndexAny(r.words, "0123456789"); digit >= 0 {
		limit = int(numberAfter(r.words[digit:], ""))
	}
	return limit, limit > 0 && limit < asked
}

// numberAfter returns the number that follows prefix in a message, or zero.
func numberAfter(message, prefix string) uint32 {
	_, rest, _ := strings.Cut(message, prefix)
	end := 0
	for end < len(rest) && rest[end]-'0' < 10 {
		end++
	}
	if n, ok := text.ParseUint(rest[:end]); ok && n <= eventid.MaxLedger {
		return uint32(n)
	}
	return 0
}

// outsideWindow is the trouble with a node that does not have the start of a request.
func outsideWindow(start uint32, window *source.Facts) source.Trouble {
	if start < window.Oldest.Ledger {
		return source.Trouble{Cure: source.Missed, Cause: "ledger " + text.Int(start) + " is no longer retained"}
	}
	return source.Trouble{Cure: source.Retry, Cause: "ledger " + text.Int(start) + " is not there yet: the node's latest is " + text.Int(window.Latest.Ledger)}
}
