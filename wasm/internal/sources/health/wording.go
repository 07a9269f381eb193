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

// wording turns a source's trouble into a message that holds no secret.
type wording struct {
	secrets *mask.Secrets
	clock   *clock.Clock
}

// explain words a trouble. One that names more than a stall gets its code and its advice.
func (w wording) explain(m *Member, t source.Trouble) *fault.Error {
	err := w.describe(m, t)
	if pause := m.Endpoint.PausedUntil() - w.clock.Now(); pause >= fetch.LongestPause {
		err.Message += ", and it asks us to wait an hour or more"
	} else if pause > 0 {
		err.Message += ", and it asks us to wait " + text.Duration(pause)
	}

	const repair = "Repair the source, or use another"
	var code, advice string
	switch t.Cure {
	case source.Refuse:
		code = fault.Refused
	case source.Misfit:
		code = fault.InvalidArgument
	case source.Absent:
		code, advice = fault.MissingLedgers, repair
	case source.Damaged, source.Oversized:
		code, advice = fault.BadData, repair
	default:
		return err
	}
	err.Code = cmp.Or(t.Code, code)
	err.Remedy = t.Remedy
	if advice = cmp.Or(t.Advice, advice); advice != "" {
		err.Message += ". " + advice
	}
	return err
}

// describe is the one place where a server's or a host's words get into a message.
func (w wording) describe(m *Member, t source.Trouble) *fault.Error {
	err := &fault.Error{Source: m.Label, Message: m.Label}
	if t.Cause != "" {
		err.Message += ": " + t.Cause
	}
	switch {
	case t.Said != "":
		quoted := w.secrets.Quote(t.Said)
		err.Said = quoted[1 : len(quoted)-1]
		err.Message += " " + quoted
	case t.Account != "":
		err.Said = w.secrets.Clean(t.Account)
		err.Message += ": " + err.Said
	}
	return err
}
