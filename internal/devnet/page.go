package devnet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"
)

const (
	defaultPageSize  = 100
	defaultPageLimit = 10_000
	ledgersPerPage   = 10_000
)

// quirks are the faults that only the server can commit. Faulty passes them in the request's context.
type quirks struct {
	failure *rpcError
	lag     uint32
	// keep is the part of a page's events that is sent, if it is not zero.
	keep float64
	// stuck answers with no events and a cursor that has not moved.
	stuck bool
	// stale answers for the ledgers just before those asked for.
	stale bool
}

type quirksKey struct{}

func quirksOf(ctx context.Context) quirks {
	q, _ := ctx.Value(quirksKey{}).(quirks)
	return q
}

func endOfLedger(ledger uint32) Position {
	return Position{ledger, protocol.MaxCursor.Tx, protocol.MaxCursor.Op, math.MaxUint32}
}

func (s *Server) getEvents(v view, params json.RawMessage, q quirks) (body, *rpcError) {
	var request protocol.GetEventsRequest
	if failure := readParams(params, &request); failure != nil {
		return nil, failure
	}
	pageLimit := cmp.Or(s.PageLimit, defaultPageLimit)
	if err := request.Valid(pageLimit); err != nil {
		return nil, &rpcError{Code: codeInvalidParams, Message: err.Error()}
	}
	if request.Format == protocol.FormatJSON {
		return nil, errXDRAlone
	}
	paging := cmp.Or(request.Pagination, &protocol.PaginationOptions{})
	limit := min(cmp.Or(paging.Limit, defaultPageSize), cmp.Or(s.SilentLimit, pageLimit))

	// The page holds events after `after`, up to the end of ledger `last`.
	first, after := request.StartLedger, endOfLedger(request.StartLedger-1)
	if c := paging.Cursor; c != nil {
		first, after = c.Ledger, Position{c.Ledger, c.Tx, c.Op, c.Event}
	}
	if first < v.Oldest || first > v.Latest {
		message := fmt.Sprintf("startLedger must be within the ledger range: %d - %d", v.Oldest, v.Latest)
		return nil, &rpcError{Code: codeInvalidRequest, Message: message}
	}
	last := min(first+ledgersPerPage-1, v.Latest)
	if request.EndLedger != 0 {
		last = min(last, request.EndLedger-1)
	}
	if s.MaxSpan != 0 && last >= first && last-first >= s.MaxSpan {
		if paging.Cursor == nil {
			return nil, errSpanCap
		}
		last = first + s.MaxSpan - 1
	}
	switch {
	case s.SlowRange != 0 && last >= first+s.SlowRange:
		return nil, errTimeout
	case q.stuck:
		return v.page(nil, after), nil
	case q.stale:
		after, last = endOfLedger(first-min(first, 100)), first-1
	}

	if first == v.Oldest && paging.Limit != 1 {
		s.trims.race(&v, s.TrimRaces)
	}
	events := v.selectEvents(after, last, limit, newFilter(request.Filters))
	full := uint(len(events)) == limit
	if q.keep != 0 && len(events) > 1 {
		events, full = events[:max(1, int(q.keep*float64(len(events))))], true
	}
	if full {
		return v.page(events, events[len(events)-1].Position), nil
	}
	return v.page(events, endOfLedger(last)), nil
}

func (v *view) selectEvents(after Position, last uint32, limit uint, wanted *filter) (events []*record) {
	records := v.from(after)
	for i := 0; i < len(records) && records[i].Ledger <= last && uint(len(events)) < limit; i++ {
		if r := &records[i]; r.Position != after && wanted.matches(r) {
			events = append(events, r)
		}
	}
	return events
}

func (v *view) page(events []*record, cursor Position) body {
	pieces := body{[]byte(`{"events":[`)}
	for i, event := range events {
		run := pieces[len(pieces)-1]
		switch {
		case i == 0:
			pieces = append(pieces, event.json[1:])
		case len(run) < cap(run) && &run[:len(run)+1][len(run)] == &event.json[0]:
			pieces[len(pieces)-1] = run[:len(run)+len(event.json)]
		default:
			pieces = append(pieces, event.json)
		}
	}
	return append(pieces, fmt.Appendf(nil,
		`],"cursor":"%s","latestLedger":%d,"oldestLedger":%d,"latestLedgerCloseTime":"%d","oldestLedgerCloseTime":"%d"}`,
		cursor.ID(), v.Latest, v.Oldest, v.CloseTime(v.Latest).Unix(), v.CloseTime(v.Oldest).Unix()))
}

// filter applies a request's filters.
type filter struct {
	filters []protocol.EventFilter
	// verdicts is nil when a filter names a topic that shapes leave out.
	verdicts map[*shape]bool
}

func newFilter(filters []protocol.EventFilter) *filter {
	for _, f := range filters {
		for _, segments := range f.Topics {
			for i, segment := range segments {
				if i >= shapeTopics && segment.ScVal != nil {
					return &filter{filters: filters}
				}
			}
		}
	}
	return &filter{filters, map[*shape]bool{}}
}

func (f *filter) matches(r *record) bool {
	if f.verdicts == nil {
		return f.accepts(&shape{r.shape.contract, decodeTopics(r.event().Topics)})
	}
	verdict, known := f.verdicts[r.shape]
	if !known {
		verdict = f.accepts(r.shape)
		f.verdicts[r.shape] = verdict
	}
	return verdict
}

func (f *filter) accepts(s *shape) bool {
	return len(f.filters) == 0 || slices.ContainsFunc(f.filters, func(one protocol.EventFilter) bool {
		_, contractEvents := one.EventType[protocol.EventTypeContract]
		return (len(one.EventType) == 0 || contractEvents) &&
			(len(one.ContractIDs) == 0 || slices.Contains(one.ContractIDs, s.contract)) &&
			(len(one.Topics) == 0 || slices.ContainsFunc(one.Topics, func(t protocol.TopicFilter) bool { return t.Matches(s.topics) }))
	})
}
