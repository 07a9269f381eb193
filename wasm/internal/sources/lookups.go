package sources

import (
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/rpc"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// LookupServer makes one call at a time to an RPC server that was named for lookups.
//
// Its health is judged as a source's is. But it is never scanned from, it is contacted only when a call is wanted, and its faults end nothing.
type LookupServer struct {
	caller *health.Caller
	asker  *health.Asker
	member *health.Member
	// effort is the history of the call that is wanted now.
	effort health.Effort
	busy   bool
}

// lookupRests is long, since the last known balances stand meanwhile.
var lookupRests = health.RestPolicy{Share: 1, Longest: 300_000, Relapses: 2}

// NewLookupServer returns the server that the host lists at a position.
func (o *Owner) NewLookupServer(label string, position int) *LookupServer {
	member := health.NewMember(rpc.NewLookupServer(), label, position, o.caller.Client, lookupRests)
	return &LookupServer{caller: o.caller, asker: health.NewAsker(o.caller), member: member}
}

// Ready reports whether a call may start. Until the server has been introduced, it sees to that instead.
func (s *LookupServer) Ready() bool {
	s.asker.Tend(s.member)
	s.asker.Step()
	return !s.busy && s.member.Readable() && s.caller.Clock.Await(s.effort.RetryAt) && s.member.Endpoint.Ready(0)
}

// Narrowings counts the tries of the wanted call that asked for too much.
func (s *LookupServer) Narrowings() int { return s.effort.Narrowings }

// Start makes a call. done hears whether it succeeded.
func (s *LookupServer) Start(call source.Call, done func(ok bool)) {
	s.busy = true
	judged := health.Call{Call: call, Member: s.member, Purpose: health.Question, Effort: &s.effort, Request: &fetch.Request{}}
	s.caller.Start(judged, func(result health.Result) {
		s.busy = false
		ok := result.Verdict == health.Succeeded
		if ok {
			s.effort = health.Effort{}
		}
		done(ok)
	})
}

// Outage returns why calls keep failing, if they do.
func (s *LookupServer) Outage() health.Outage {
	if s.member.Down() {
		return s.member.Outage()
	}
	if s.effort.Hangs > 0 {
		return s.member.Outage()
	}
	return s.effort.Outage()
}

// Summon has a server that is failing tried afresh, unless it has asked for a wait.
func (s *LookupServer) Summon() {
	s.effort.RetryAt = 0
	if s.member.Down() && !s.busy {
		s.asker.Summon(s.member)
		s.effort = health.Effort{Try: source.Try{Narrowings: s.effort.Narrowings}}
	}
}
