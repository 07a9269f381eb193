package funds

import (
	"cmp"

	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/rpc"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// server makes one call at a time to the RPC server that was named for balances. It has a roster of its own,
// so that it is retried as a source is, and yet is never scanned from, and its faults end no sync.
type server struct {
	caller  health.Caller
	member  *health.Member
	timeout int64

	effort health.Effort
	busy   bool
	// checked is set once its network has been. On another, every account would look absent.
	checked bool
	// triedFrom is when the present run of tries began, or is negative.
	triedFrom int64
	// gaveUp is why the last run of tries came to nothing. It holds until a call succeeds.
	gaveUp         *fault.Error
	restEnd, rests int64
}

func newServer(c *Config) *server {
	s := &server{caller: *c.Caller, timeout: c.Timeout, triedFrom: -1}
	s.caller.Roster = &health.Roster{Chain: &chain.Chain{Accept: c.AcceptNetwork}, FirstEndpoint: c.Endpoint}
	s.caller.LongestPause = c.Timeout
	s.caller.Roster.Add(rpc.New(&source.Env{Concurrency: 1, NeedsNetwork: true}), c.Label, s.caller.Client)
	s.member = s.caller.Roster.Members[0]
	return s
}

// ready reports whether a call may start. Until the network has been checked, it sees to that instead.
func (s *server) ready() bool {
	if s.busy || !s.caller.Clock.Await(max(s.effort.RetryAt, s.restEnd)) || !s.member.Endpoint.Ready(0) {
		return false
	}
	if !s.checked {
		s.start(s.member.Ask(source.Question{Topic: source.Network}, s.effort.Try), nil)
	}
	return s.checked
}

// start makes a call, or with no done the one that checks the network. done hears whether it succeeded.
func (s *server) start(call source.Call, done func(ok bool)) {
	if s.busy = true; s.triedFrom < 0 {
		s.triedFrom = s.caller.Clock.Now()
	}
	s.caller.Start(s.member, call, &fetch.Request{}, &s.effort, func(result health.Result) {
		s.busy = false
		final := cmp.Or(s.caller.Roster.Fatal, s.member.Refusal, result.Unreadable)
		switch {
		case final != nil:
			s.rest(final)
		case result.OK && done == nil:
			s.checked, s.effort = true, health.Effort{}
		case result.OK:
			s.effort, s.triedFrom, s.gaveUp, s.rests = health.Effort{}, -1, nil, 0
		case s.effort.Trouble != nil && (s.gaveUp != nil && s.restEnd != 0 || s.caller.Clock.Now()-s.triedFrom >= s.timeout):
			s.effort.Trouble.Code = fault.Stalled
			s.rest(s.effort.Trouble)
		}
		if done != nil {
			done(result.OK && final == nil)
		}
	})
}

// rest gives up for a while. After that one more try is made, and so on with ever longer rests.
func (s *server) rest(why *fault.Error) {
	const first, longest = 5000, 300_000
	s.gaveUp = &fault.Error{Code: why.Code, Remedy: why.Remedy, Source: why.Source, Said: why.Said,
		Message: "balances could not be looked up, so the last known ones stand: " + why.Message}
	s.restEnd, s.rests = s.caller.Clock.Now()+min(int64(first)<<min(s.rests, 6), longest), s.rests+1
	s.caller.Roster.Fatal, s.member.Refusal, s.effort, s.triedFrom = nil, nil, health.Effort{}, -1
}

// wake ends a rest, for a whole new run of tries. It reports false if the server has asked for too long a wait.
func (s *server) wake() bool {
	s.restEnd = 0
	return s.member.Endpoint.Paused() <= s.timeout
}

// trouble returns what a person should know of while calls fail, or nil.
func (s *server) trouble() *fault.Error {
	if why := s.effort.Trouble; s.gaveUp == nil && s.effort.Struggling() {
		return &fault.Error{Source: why.Source, Said: why.Said, Message: "still trying to look up balances, so the last known ones stand: " + why.Message}
	}
	return s.gaveUp
}
