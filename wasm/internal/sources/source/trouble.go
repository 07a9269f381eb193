package source

import (
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
)

// Cure is what to do about a call that failed.
type Cure uint8

const (
	None Cure = iota

	// With these, the source is not at fault.

	// Moot drops a question whose answer would only have been advice.
	Moot
	// Again asks again at once: the call was withdrawn, or something was learned that changes it.
	Again
	// Missed asks again at once for a ledger that has just left the source's window.
	Missed
	// Shrink asks again at once, for less.
	Shrink
	// Early asks again after a while for a ledger that has yet to reach the node which answered.
	Early

	// With these, the source has failed.

	// Retry asks again after a while.
	Retry
	// Narrow asks again after a while, for less.
	Narrow
	// Refuse means that the source will not serve us for now, as with a wrong API key or a captive portal.
	Refuse
	// Absent means that a file is not there.
	Absent
	// Damaged means that a file cannot be used.
	Damaged
	// Oversized means that a reply is past one of our limits, so that asking again would only waste as much.
	Oversized
	// Misfit means that the source is not one for these options.
	Misfit
)

// Trouble is why a call failed. The zero value is no trouble.
type Trouble struct {
	Cure Cure
	Load fetch.Load
	// Cause is our own words. Said is the server's and Account the host's, and both may hold secrets.
	Cause, Said, Account string
	// Code, Advice and Remedy are for the error, should the trouble last. Code has a default for each cure.
	Code, Advice string
	Remedy       fault.Remedy
}

// Contradiction is the trouble with a reply that does not fit its request.
func Contradiction(how string) Trouble {
	return Trouble{Cure: Retry, Cause: "the reply contradicts its request: " + how}
}

// TroubleOf reads the endings that mean the same from every source. It finds no trouble with one whose body is to be judged.
func TroubleOf(end fetch.Ending) Trouble {
	// A reply that takes this long and then breaks may do so every time.
	const longReply = 10000
	switch {
	case end.Cut == fetch.Withdrawn:
		return Trouble{Cure: Again}
	case end.Cut == fetch.Silent:
		t := Trouble{Cure: Retry, Load: fetch.TooSlow, Cause: "a request brought nothing for " + text.Duration(end.Quiet)}
		// One short silence is likelier to be a lost connection than a request that is too much.
		if end.HungBefore || end.Quiet >= longReply {
			t.Cure = Narrow
		}
		return t
	case end.Cut == fetch.Trickling:
		return Trouble{Cure: Retry, Load: fetch.TooSlow, Cause: "a reply was only trickling in after " + text.Duration(end.Took)}
	case end.Status != 0 && end.Status != fetch.StatusOK:
		return statusTrouble(end.Status)
	}
	t := Trouble{Cure: Retry, Cause: "the request failed", Account: end.Account}
	switch end.Failure {
	case wire.None:
		return Trouble{}
	case wire.Opaque:
		t.Load = fetch.Overloaded
	case wire.Untrusted:
		t.Cure = Refuse
		t.Cause = "its certificate is not trusted"
		t.Advice = "Check the URL and this machine's clock"
		t.Remedy = fault.TrustIssuer
	case wire.Absent:
		t.Cure, t.Cause = Absent, ""
	case wire.Denied:
		t.Cure, t.Cause, t.Advice = Refuse, "", "Check that it may be read, and any API key"
	case wire.Damaged:
		t.Cure, t.Cause = Damaged, ""
	default:
		if end.Took-end.Quiet-end.Latency >= longReply {
			t.Cure = Narrow
		}
	}
	return t
}

// FileTroubleOf is TroubleOf for a file. A bucket that forbids listing denies a file that it lacks,
// so a denial means absence where the source has shown that it can be read.
func FileTroubleOf(end fetch.Ending, readable bool) Trouble {
	const forbidden, notFound = 403, 404
	t := TroubleOf(end)
	if end.Status == notFound || readable && (end.Status == forbidden || end.Failure == wire.Denied) {
		t.Cure, t.Advice = Absent, ""
	}
	return t
}

func statusTrouble(status uint32) Trouble {
	t := Trouble{Cure: Refuse, Cause: "HTTP " + text.Int(status), Advice: "Check the URL"}
	switch {
	case status == 429:
		t.Cure, t.Load, t.Cause = Retry, fetch.RateLimited, t.Cause+" (too many requests)"
	case status == 503: // nginx's rate limiter answers so
		t.Cure, t.Load = Retry, fetch.Overloaded
	case status == 408 || status == 504 || status == 524:
		t.Cure, t.Load = Narrow, fetch.TooSlow
	case status >= 500 && status != 501 || status < 300 || status == 425:
		t.Cure = Retry
	case status == 401 || status == 403:
		t.Advice = "Check the URL and its API key"
	case status == StatusTooLarge:
		t.Cause, t.Advice = t.Cause+" (too large), even for the least that can be asked", "Raise the size limit of the proxy in front of it, or use another source"
	case status < 400:
		t.Cause, t.Advice = t.Cause+", a redirect", "Give the URL that it leads to"
	}
	return t
}

// StatusTooLarge is how a proxy refuses a request, or a reply, for its size.
const StatusTooLarge = 413
