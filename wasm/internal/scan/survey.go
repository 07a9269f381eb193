package scan

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/format/spanjson"
	"github.com/stealthscan/stealthscan/wasm/internal/matching"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/session/settings"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
)

// survey asks the sources what they hold, and reads no ledger.
type survey struct {
	*session.Session
	settings *settings.Settings
	patience patience
	advice   advice
}

func startSurvey(host session.Host, given *settings.Settings) *session.Session {
	parts := session.New(host, given, session.Sink{Recipients: matching.Everyone(0), Order: span.OldestFirst})
	s := &survey{Session: parts, settings: given, patience: patience{session: parts, timeout: given.Timeout}, advice: advice{outbox: parts.Outbox}}
	s.Run(s.step)
	return parts
}

func (s *survey) step() (over bool) {
	status := s.Sources.Status()
	if status.Fatal != nil {
		return s.fail(status.Fatal)
	}
	if s.Sources.Dates.Opened() && !status.Disputed {
		if earliest := s.Sources.Dates.Earliest(true); earliest.Done {
			return s.succeed(earliest)
		}
	}
	stepped := s.Sources.Step(sources.Demand{Preparing: true})
	s.advice.pass(stepped.Warnings...)
	if err := s.patience.judge(stepped, nil, false); err != nil {
		return s.fail(err)
	}
	return false
}

// succeed delivers the survey.
func (s *survey) succeed(earliest dates.Earliest) (over bool) {
	// A lake claims every ledger since the first, so what is held is cut at the earliest that was found.
	// One whose start cannot be found may still be read, and is taken at its word. So is a node.
	asked := s.settings.Ledgers
	if earliest.Err == nil && !s.Sources.HasOnlyNodes() {
		asked = asked.Without(span.Span{From: 1, To: earliest.Ledger - 1})
	}
	var claimed span.Set
	for _, ledgers := range asked {
		claimed = claimed.Plus(s.Sources.Held(ledgers))
	}
	var out json.Object
	out.String("network", s.Sources.Status().Network)
	out.Raw("held", spanjson.Text(claimed))
	out.StringIfSet("manifest", text.Base64(string(s.Sources.Listing())))
	s.Client.Stop()
	s.Outbox.Put(wire.Survey, out.Close())
	s.Outbox.Put(wire.Done, nil)
	return true
}

func (s *survey) fail(err *fault.Error) (over bool) {
	s.Client.Stop()
	s.Outbox.Put(wire.Failed, err.JSON())
	return true
}
