package plan

import (
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

const (
	statusOK            = 200
	statusBadRequest    = 400
	statusNotFound      = 404
	statusUnprocessable = 422 // from a lake: the object is damaged
)

// remedy is what to do about a request that failed.
type remedy uint8

const (
	none     remedy = iota
	again           // ask again at once: something was learned that changes the request
	retry           // ask again after a while
	narrow          // and for less
	slowDown        // and with fewer requests in flight
	absent          // a file is not there, which is final unless the source is changing
	damaged         // a file is bad, which is final if it stays so
	tooLarge        // the source broke a limit
	refuse          // the source will not serve this scan
)

// trouble is why a request failed. The zero value is no trouble.
type trouble struct {
	remedy remedy
	cause  string
}

func contradiction(how string) trouble {
	return trouble{retry, "the reply contradicts its request: " + how}
}

func readerTrouble(r *request) trouble {
	switch {
	case r.status != statusOK:
		return statusTrouble(r, "")
	case r.reader.Oversized:
		return trouble{tooLarge, r.reader.Problem}
	}
	return trouble{retry, r.reader.Problem}
}

func statusTrouble(r *request, explanation string) trouble {
	status, cause := r.status, "HTTP "+text.Int(r.status)
	if explanation != "" {
		cause = text.Printable(explanation)
	} else if r.entry.Bytes > 0 && status == statusNotFound {
		cause = "pack " + r.entry.Name() + " is missing"
	}
	switch {
	case status == 429:
		return trouble{slowDown, cause + " (too many requests)"}
	case status == 408 || status == 413 || status == 504 || status == 524:
		return trouble{narrow, cause}
	case status >= 500 && status != 501 || status < 300 || status == 425:
		return trouble{retry, cause}
	case r.source.Kind == Lake && status == statusUnprocessable:
		return trouble{damaged, cause}
	// A bucket that forbids listing answers 403 for a file that it lacks.
	case r.source.Kind != RPC && status == statusNotFound, r.source.Kind == Packs && r.ledgers != nil && status == 403:
		return trouble{absent, cause}
	case status == 401 || status == 403:
		return trouble{refuse, cause + ". Check the URL and its API key"}
	case status < 400:
		return trouble{refuse, cause + ", a redirect. Give the URL that it leads to"}
	}
	return trouble{refuse, cause + ". Check the URL"}
}

// rpcTrouble reads a JSON-RPC error, and learns what it can from it.
func (p *Planner) rpcTrouble(r *request) trouble {
	reply, s := &r.reader.Reply, r.source
	code, message := reply.ErrorCode, strings.ToLower(reply.ErrorMessage)
	cause := "error " + text.Int(code) + " " + text.Quote(reply.ErrorMessage)
	if oldest, latest, ok := windowIn(message); ok {
		return p.outsideWindow(r, oldest, latest)
	}
	limit := pageLimitIn(message, r.limit)
	switch {
	case code == -32602 && limit > 0 && limit < r.limit:
		s.serverLimit = min(s.serverLimit, limit)
		return trouble{again, cause}
	case code == -32603 && r.query != nil && r.query.topic == window && !s.stale:
		return p.staleNode(s, message, cause)
	case code == 429 || code == -32005 || mentions(message, "rate limit", "too many requests"):
		return trouble{slowDown, cause}
	case code == -32001:
		return trouble{narrow, cause}
	case code == -32602 && r.ledgers != nil && r.limit > 1 && mentions(message, "range", "limit", "too large", "too many"):
		return trouble{narrow, cause} // a provider's own cap, in its own words
	case code == -32601 || code == -32602 || code == 401 || code == 403:
		return trouble{refuse, cause + ". Check that the URL is a Stellar RPC server that you may use"}
	}
	return trouble{retry, cause}
}

// windowIn reads "… must be within the ledger range: A - B".
func windowIn(message string) (oldest, latest uint32, ok bool) {
	_, numbers, _ := strings.Cut(message, "within the ledger range:")
	oldest, latest = numberAfter(numbers, " "), numberAfter(numbers, " - ")
	return oldest, latest, oldest > 0 && oldest <= latest
}

func mentions(message string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// pageLimitIn reads "limit must not exceed N", or a provider's own words for it. With no number, it tries half.
func pageLimitIn(message string, asked int) int {
	if !mentions(message, "limit", "page size") || mentions(message, "range", "ledger", "rate") {
		return 0
	}
	if digit := strings.IndexAny(message, "0123456789"); digit >= 0 {
		return int(numberAfter(message[digit:], ""))
	}
	return asked / 2
}

// numberAfter returns the number that follows prefix in a message, or zero.
func numberAfter(message, prefix string) uint32 {
	_, rest, _ := strings.Cut(message, prefix)
	end := 0
	for end < len(rest) && rest[end]-'0' < 10 {
		end++
	}
	if n, ok := text.ParseUint(rest[:end]); ok && n <= event.MaxLedger {
		return uint32(n)
	}
	return 0
}

// pause honours a Retry-After header.
func (p *Planner) pause(s *source, retryAfter []byte) {
	const longest = 3600
	var wait int64
	if delay, ok := text.ParseUint(retryAfter); ok {
		wait = int64(min(delay, longest)) * 1000
	} else if date, ok := text.ParseHTTPDate(retryAfter); ok {
		wait = min(date*1000-p.clock.wall, longest*1000)
	}
	if wait > 0 {
		// The clock counts whole milliseconds, so one more is never early.
		s.pausedUntil = max(s.pausedUntil, p.clock.now+wait+1)
	}
}

// outgrew deals with a body that has passed its bound.
func (p *Planner) outgrew(r *request) {
	switch {
	case r.ledgers != nil && r.source.Kind == Packs:
		p.fail(r, trouble{damaged, "pack " + r.entry.Name() + " is larger than the manifest says"})
	case r.limit <= 1:
		p.fail(r, trouble{tooLarge, "a reply is larger than " + text.Int(r.maxBytes>>20) + " MiB"})
	default:
		fits := fitting(r.reader.Reply.Events, r.bytes, r.page.Batch.MetadataBytes())
		r.source.fitLimit = min(r.source.fitLimit, fits, r.limit/2)
		p.fail(r, trouble{again, "a page was too large"})
	}
}

// fail ends a request, and puts what it asked for back to wait unless the failure is final.
func (p *Planner) fail(r *request, t trouble) {
	s, e := r.source, r.effort
	p.drop(r)
	if r.ledgers != nil {
		p.wait(r.ledgers)
	}
	if t.remedy == again {
		return
	}
	if err := p.final(r, t); err != nil {
		p.giveUp(r, err)
		return
	}
	p.Stats.Retries++
	p.watch.cause = s.Label + ": " + t.cause
	if s.Kind == Lake && r.query != nil && r.query.topic == window && !p.begun {
		p.watch.cause += ", in the search for its newest object, which giving an end avoids"
	}
	if wait := s.pausedUntil - p.clock.now; wait > 0 {
		p.watch.cause += ", and it asks us to wait " + seconds(wait)
	}
	e.failures++
	e.retryAt = p.clock.backoff(e.failures, maxBackoff)
	const longestBench = 30000
	s.failures++
	s.benchedUntil = max(p.clock.backoff(s.failures+2, longestBench), s.pausedUntil)

	switch {
	case t.remedy == slowDown:
		s.limited(r.startedAt, p.clock.now)
	case t.remedy == narrow && r.ledgers != nil:
		e.narrowings++
		r.ledgers.widest = max((r.ledgers.last-r.ledgers.after.Complete())/4, 1)
		if s.hung(); e.narrowings > 1 {
			s.narrowed(r.ledgers.widest)
		}
	case s.Kind == Packs && r.ledgers != nil && t.remedy == absent:
		p.ask(s, window, 0) // an indexer may have replaced the pack
	}
}

// final returns the error for a failure that asking again will not mend.
func (p *Planner) final(r *request, t trouble) *fault.Error {
	const attempts = 3
	s, cause := r.source, r.source.Label+": "+t.cause
	switch t.remedy {
	case refuse:
		return fault.New(fault.Refused, cause)
	case tooLarge:
		return fault.New(fault.BadData, cause+". Use another source")
	case absent, damaged:
		// Near the tip, an object may be on its way.
		atTip := p.config.Follow && p.begun && (r.ledgers == nil || r.ledgers.first() > p.following.firstTip)
		if r.effort.damages++; r.effort.damages < attempts || t.remedy == absent && atTip {
			return nil
		}
	default:
		return nil
	}
	err := fault.New(fault.BadData, cause+". Repair the source, or use another")
	if s.Kind == Packs {
		err.Message = cause + ". Restore the file, index into a new folder, or scan without these packs"
	}
	if r.ledgers != nil {
		err.MissingFrom, err.MissingTo = r.ledgers.first(), r.ledgers.last
		err.Message = "cannot read " + describeLedgers(err.MissingFrom, err.MissingTo) + " from " + err.Message
	}
	switch {
	case t.remedy != absent:
	case r.ledgers != nil:
		err.Code = fault.MissingLedgers
	case s.Kind == Packs:
		err = fault.New(fault.Refused, s.Label+" has no manifest.json in it ("+t.cause+"). Give the folder that index wrote, and not a file")
	case r.query.topic == window:
		err = fault.New(fault.MissingLedgers, cause)
	default:
		err = fault.New(fault.MissingLedgers, cause+". Check the lake's location and the range")
	}
	return err
}

// giveUp ends the scan, unless another RPC server can take this one's place.
func (p *Planner) giveUp(r *request, err *fault.Error) {
	s := r.source
	switch {
	case s.Kind == RPC && p.first(func(o *source) bool { return o != s && o.Kind == RPC && o.refusal == nil }) != nil:
		if s.refusal == nil {
			s.refusal = err
			p.driver.Warn("going on without " + err.Message)
		}
		p.forgetQueries(s)
	case s.Kind != RPC && r.ledgers != nil:
		p.failAt(r.ledgers.after, err)
	default:
		p.abort(err)
	}
}
