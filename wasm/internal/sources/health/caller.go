package health

import (
	"cmp"

	"github.com/stealthscan/stealthscan/internal/mask"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// MaxMisses is how often to ask for a ledger that has just left a source's window.
const MaxMisses = 5

// Effort is the history of something that is asked for until it is answered.
type Effort struct {
	source.Try
	RetryAt int64
	// Trouble is the latest failure, in words.
	Trouble *fault.Error
	// Expected means that a file which is absent may be on its way.
	Expected bool

	// records are by member.
	records []record
}

// record counts an effort's failures at one member, and those of them that were a file's. A hang costs more time, and counts for more.
type record struct{ strikes, damages int }

// Strikes is how many show that a member is not to be relied on for something.
const Strikes = 3

// Struggling reports whether it has failed for long enough that a user should hear of it.
func (e *Effort) Struggling() bool { return e.Trouble != nil && (e.Failures >= Strikes || e.Hangs > 0) }

// ShowsHarm reports whether a trouble is a file's: it is damaged, or is absent and not on its way.
func (e *Effort) ShowsHarm(t source.Trouble) bool {
	return t.Cure == source.Damaged || t.Cure == source.Absent && !e.Expected
}

// StrikesAt counts the failures at a member.
func (e *Effort) StrikesAt(m *Member) int {
	if m.index >= len(e.records) {
		return 0
	}
	return e.records[m.index].strikes
}

func (e *Effort) recordAt(m *Member) *record {
	for len(e.records) <= m.index {
		e.records = append(e.records, record{})
	}
	return &e.records[m.index]
}

// Result is what came of a call.
type Result struct {
	source.Outcome
	OK bool
	// Unreadable is set when what was asked for is absent or damaged for good.
	Unreadable *fault.Error
}

// Caller runs calls, and judges their failures: to be tried again, final for what was asked, or final for the source.
type Caller struct {
	Roster  *Roster
	Client  *fetch.Client
	Clock   *clock.Clock
	Secrets *mask.Secrets
	Warn    func(*fault.Warning)
	// LongestPause is the longest Retry-After to wait for, in milliseconds. Zero is no limit.
	LongestPause int64
}

// Start sends a call as a request, whose Reader and Done it sets.
func (c *Caller) Start(m *Member, call source.Call, request *fetch.Request, effort *Effort, done func(Result)) {
	request.Reader, request.Failures, request.Hangs = call.Reader, effort.Failures, effort.Hangs
	request.Done = func(end fetch.Ending) {
		result := Result{Outcome: call.Close(end)}
		if err := c.Roster.review(m, result.Times); c.Roster.Fatal == nil {
			c.Roster.Fatal = err
		}
		if w := result.Warning; w != nil {
			described := c.describe(m, source.Trouble{Cause: w.Message, Said: w.Said})
			w.Message, w.Source, w.Said = described.Message, described.Source, described.Said
			c.Warn(w)
		}
		if end.Cut == fetch.Silent {
			effort.Hangs++
			effort.recordAt(m).strikes += Strikes - 1
		}
		if result.OK = result.Trouble.Cure == source.None; result.OK {
			m.Endpoint.Succeed(request)
		} else {
			result.Unreadable = c.judge(m, request, effort, result.Trouble)
		}
		done(result)
	}
	c.Client.Start(m.Endpoint, request, call.Method, call.Payload)
}

func (c *Caller) judge(m *Member, request *fetch.Request, effort *Effort, t source.Trouble) (unreadable *fault.Error) {
	const longestBackoff = 2000
	switch t.Cure {
	case source.Missed:
		effort.Misses++
	case source.Shrink, source.Narrow:
		effort.Narrowings++
	}
	// Another source, or another node behind this URL, may still have a ledger that was missed.
	if t.Cure == source.Moot || t.Cure == source.Again || t.Cure == source.Shrink || t.Cure == source.Missed && effort.Misses <= MaxMisses+len(c.Roster.Members) {
		return nil
	}
	record := effort.recordAt(m)
	harmed := effort.ShowsHarm(t)
	if harmed {
		record.damages++
	}
	if t.Load >= fetch.Overloaded {
		m.Endpoint.HeedRetryAfter(request)
	}
	err, pause := c.describe(m, t), m.Endpoint.Paused()
	if pause >= fetch.LongestPause {
		err.Message += ", and it asks us to wait an hour or more"
	} else if pause > 0 {
		err.Message += ", and it asks us to wait " + text.Duration(pause)
	}
	switch {
	case t.Cure == source.Misfit:
		c.Roster.Fatal = conclude(err, t, fault.InvalidArgument, "")
	case t.Cure == source.Refuse:
		m.refuse(conclude(err, t, fault.Refused, ""))
	case t.Cure == source.Untrusted && !m.Endpoint.HasAnswered(): // later on, it is likelier to be a captive portal
		err.Remedy = fault.TrustIssuer
		m.refuse(conclude(err, t, fault.Refused, "Check the URL and this machine's clock"))
	case c.LongestPause > 0 && pause > c.LongestPause:
		err.Message, err.Remedy = err.Message+", which is longer than the timeout", fault.AllowLonger
		m.refuse(conclude(err, source.Trouble{}, fault.Stalled, "Try again then, or add another source"))
	case harmed && record.damages >= Strikes && t.Cure == source.Absent:
		return conclude(err, t, fault.MissingLedgers, "Repair the source, or use another")
	case harmed && record.damages >= Strikes:
		return conclude(err, t, fault.BadData, "Repair the source, or use another")
	default:
		c.Client.Stats.Retries++
		m.Endpoint.Fail(request, t.Load)
		effort.Failures, record.strikes, effort.Trouble = effort.Failures+1, record.strikes+1, err
		effort.RetryAt = c.Clock.Backoff(effort.Failures, longestBackoff)
	}
	return nil
}

func (m *Member) refuse(why *fault.Error) {
	if m.Refusal == nil {
		m.Refusal = why
	}
}

// describe is the one place where a server's or a host's words get into a message.
func (c *Caller) describe(m *Member, t source.Trouble) *fault.Error {
	err := &fault.Error{Code: t.Code, Source: m.Label, Message: m.Label}
	if t.Cause != "" {
		err.Message += ": " + t.Cause
	}
	switch {
	case t.Said != "":
		quoted := c.Secrets.Quote(t.Said)
		err.Message, err.Said = err.Message+" "+quoted, quoted[1:len(quoted)-1]
	case t.Account != "":
		err.Said = c.Secrets.Clean(t.Account)
		err.Message += ": " + err.Said
	}
	return err
}

// conclude makes a trouble's description final, with a code and advice for when it has none of its own.
func conclude(err *fault.Error, t source.Trouble, code, advice string) *fault.Error {
	err.Code = cmp.Or(t.Code, code)
	if advice = cmp.Or(t.Advice, advice); advice != "" {
		err.Message += ". " + advice
	}
	return err
}
