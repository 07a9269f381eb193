package health

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// Inquiry is a question to a member, which is asked until it is answered.
type Inquiry struct {
	Member *Member
	source.Question
	Effort
	// Answer, if it is set, takes the answer.
	Answer func(source.Outcome)

	request *fetch.Request // nil unless it is in flight
	number  int
}

// Asker keeps the open questions to the sources.
type Asker struct {
	// Sent counts the requests, and Answers the questions that have been answered.
	Sent, Answers int

	caller *Caller
	open   []*Inquiry
}

// NewAsker starts with each member's introduction.
func NewAsker(caller *Caller) *Asker {
	a := &Asker{caller: caller}
	for _, m := range caller.Roster.Members {
		a.AskAll(m, m.Introduction())
	}
	return a
}

// Open returns the first open question that fits, or nil.
func (a *Asker) Open(fits func(*Inquiry) bool) *Inquiry {
	if at := slices.IndexFunc(a.open, func(q *Inquiry) bool { return q.Member.Refusal == nil && fits(q) }); at >= 0 {
		return a.open[at]
	}
	return nil
}

// Ask opens a question. If the member has one on that topic already, it returns that.
func (a *Asker) Ask(m *Member, question source.Question) *Inquiry {
	q := a.Open(func(q *Inquiry) bool { return q.Member == m && q.Topic == question.Topic })
	if q == nil {
		q = &Inquiry{Member: m, Question: question}
		a.open = append(a.open, q)
	}
	return q
}

// AskAll opens several questions.
func (a *Asker) AskAll(m *Member, questions []source.Question) {
	for _, question := range questions {
		a.Ask(m, question)
	}
}

// Withdraw closes a question that no longer needs an answer.
func (a *Asker) Withdraw(q *Inquiry) {
	a.open = slices.DeleteFunc(a.open, func(other *Inquiry) bool { return other == q })
	if q.request != nil {
		a.caller.Client.Withdraw(q.request)
	}
}

// Arriving reports whether the answer is coming in.
func (q *Inquiry) Arriving() bool { return q.request != nil && q.request.Arriving() }

// Step sends the questions that are due.
func (a *Asker) Step() {
	for _, q := range a.open {
		if m := q.Member; q.request == nil && m.Refusal == nil && a.caller.Clock.Await(q.RetryAt) && m.Endpoint.Ready(0) {
			a.Sent++
			q.request, q.number = &fetch.Request{}, a.Sent
			a.caller.Start(m, m.Ask(q.Question, q.Try), q.request, &q.Effort, func(result Result) { a.take(q, result) })
		}
	}
}

func (a *Asker) take(q *Inquiry, result Result) {
	m, r := q.Member, a.caller.Roster
	q.request = nil
	if result.Unreadable != nil {
		m.refuse(result.Unreadable)
	}
	if result.Trouble.Cure == source.Moot {
		a.Withdraw(q)
	}
	if result.OK {
		a.Withdraw(q)
		a.Answers++
		m.Endpoint.LimitDepth(m.Traits().Slots.Most)
		if r.Fatal == nil {
			r.Fatal = r.review(m, m.Facts().Times)
		}
		if q.Topic == source.Window {
			m.DescribedBy = q.number
		}
		if q.Topic == source.Network && m.Facts().Nameless {
			a.doubtNetwork(m)
		}
		if q.Answer != nil {
			q.Answer(result.Outcome)
		}
	}
	a.AskAll(m, result.Next)
}

func (a *Asker) doubtNetwork(m *Member) {
	doubt := m.Label + " does not say which network it is on"
	if a.caller.Roster.Chain.Named != "" {
		m.refuse(&fault.Error{Code: fault.Refused, Source: m.Label, Message: doubt + ", so it may not be on the one that was named" +
			". Use another source, or name the contract and no network"})
		return
	}
	a.caller.Warn(&fault.Warning{Code: fault.NetworkUnchecked, Source: m.Label, Message: doubt + ", so that cannot be checked"})
}
