package rpc

import (
	"strings"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
)

// contractsPerFilter is the most contracts that a server allows in one filter.
const contractsPerFilter = 5

// getEvents is the parameters of a getEvents request.
type getEvents struct {
	// start is the first ledger. With a cursor, it is the cursor's ledger.
	start uint32
	// end is the ledger after the last, or zero to leave that to the server. It is always zero with a cursor.
	end uint32
	// cursor is the event to go on after, or zero to begin at start.
	cursor eventid.ID
	// limit is the most events that the reply may hold.
	limit int
}

// body returns the request's JSON. Its id is its first ledger, so that a reply to another request shows.
func (g *getEvents) body(contracts []string) []byte {
	var pagination, params json.Object
	if g.cursor != (eventid.ID{}) {
		pagination.Bytes("cursor", g.cursor.Append(nil))
	} else {
		params.Int("startLedger", int64(g.start))
		params.IntIfSet("endLedger", int64(g.end))
	}
	pagination.Int("limit", int64(g.limit))
	var filters []string
	for len(contracts) > 0 {
		count := min(contractsPerFilter, len(contracts))
		ids := strings.Join(contracts[:count], `","`)
		filters = append(filters, `{"type":"contract","contractIds":["`+ids+`"],"topics":[["`+event.AnnounceTopic+`","**"]]}`)
		contracts = contracts[count:]
	}
	params.Raw("filters", "["+strings.Join(filters, ",")+"]")
	params.Raw("pagination", string(pagination.Close()))
	return requestBody(g.start, "getEvents", string(params.Close()))
}

// requestBody returns the JSON of a JSON-RPC call. params is JSON, or empty for a method that takes none.
func requestBody(id uint32, method, params string) []byte {
	var call json.Object
	call.String("jsonrpc", "2.0")
	call.Int("id", int64(id))
	call.String("method", method)
	if params != "" {
		call.Raw("params", params)
	}
	return call.Close()
}

// check returns how a reply contradicts the request, or the empty string if it does not.
func (g *getEvents) check(reply *event.Reply) string {
	end := g.end
	if end == 0 {
		end = g.start + maxSpan
	}
	switch {
	case reply.ID != int64(g.start):
		return "it has another id"
	case !reply.HasEvents || !reply.HasCursor || reply.Latest.Ledger == 0:
		return "it lacks its events, its cursor or its latest ledger"
	case reply.Latest.Ledger > eventid.MaxLedger || reply.Oldest.Ledger > reply.Latest.Ledger:
		return "its window of ledgers is impossible"
	case reply.Events > g.limit:
		return "it holds more events than were asked for"
	case reply.Events > 0 && (reply.First.Ledger() < g.start || !g.cursor.Before(reply.First)):
		return "it holds an event from before the start"
	case reply.Cursor.Before(reply.Last):
		return "its cursor lies behind its events"
	case reply.Cursor.Ledger() >= end || reply.Cursor.Ledger() > reply.Latest.Ledger:
		return "its cursor lies beyond the range or the node's latest ledger"
	}
	return ""
}

// provenTo returns the place up to which a reply is known to hold every event.
// That is the end of the cursor's ledger if the server ran out of events, and otherwise the last event.
func (g *getEvents) provenTo(reply *event.Reply) eventid.ID {
	// A round number of events looks like the work of a proxy that cut the
	// list and kept the cursor. One more request settles it.
	const round = 50
	mayBeCut := reply.Events > 0 && (reply.Events >= g.limit || reply.Events%round == 0)
	if reply.Cursor.EndsLedger() && !mayBeCut {
		return eventid.EndOf(reply.Cursor.Ledger())
	}
	return reply.Last
}
