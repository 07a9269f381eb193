package simulation

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// reply is what a server does with a request.
type reply struct {
	status        uint32
	retryAfter    string
	body          string
	failure       string // how the connection fails after the body, if it does
	hangs         bool   // after the body, nothing more comes
	overlap, last string // the last two events of a full page
}

// server is one source: an RPC URL with nodes behind it, or a lake.
type server struct {
	chain *chain
	// ledgersPerObject is set for a lake.
	ledgersPerObject uint32

	pageLimit, silentLimit int
	slowSpan               uint32
	maxLag                 uint32
	noTimes, unhealthy     bool
	faultRate              float64
	// From downAt to upAt, it answers every request with downStatus.
	downAt, upAt int64
	downStatus   uint32

	quietUntil int64 // by its Retry-After
	// overlaps holds the last event but one of each full page that the running process has read.
	// A last event is false there: a lie after that cursor is consistent, and cannot be caught.
	overlaps map[string]bool
}

func newServer(r *rand.Rand, c *chain) *server {
	return &server{
		chain: c, pageLimit: pick(r, 10000, 10000, 40, 7, 2, 1), silentLimit: pick(r, 10000, 10000, 10000, 9, 1),
		slowSpan: pick[uint32](r, 1e9, 1e9, 1e9, 1e9, 3000), maxLag: pick[uint32](r, 0, 0, 3), noTimes: r.IntN(6) == 0, unhealthy: r.IntN(10) == 0,
		faultRate: pick(r, 0, 0.05, 0.2),
	}
}

type call struct {
	ID     json.RawMessage
	Method string
	Params struct {
		StartLedger, EndLedger uint32
		Pagination             struct {
			Cursor string
			Limit  int
		}
	}
	// A lake's calls have these instead.
	Call   string
	Ledger uint32
}

func (c *call) result(members string) reply {
	return reply{status: 200, body: fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{%s}}`, c.ID, members)}
}

func (c *call) error(code int, message string) reply {
	return reply{status: 200, body: fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, c.ID, code, message)}
}

func (s *server) answer(r *rand.Rand, now int64, c *call) reply {
	if s.downAt <= now && now < s.upAt {
		return reply{status: s.downStatus}
	}
	if r.Float64() >= s.faultRate {
		return s.honest(r, now, c)
	}
	good := s.honest(r, now, c)
	part := good.body[:r.IntN(len(good.body)+1)/2]
	switch fault := r.IntN(14); {
	case fault == 0:
		return reply{status: pick[uint32](r, 500, 502, 503, 504)}
	case fault == 1:
		return reply{status: 429, retryAfter: pick(r, "", "1", "2")}
	case fault == 2:
		return reply{failure: "connection reset"}
	case fault == 3:
		return reply{status: 200, body: part, failure: "unexpected EOF"}
	case fault == 4 && r.IntN(3) == 0:
		return pick(r, reply{hangs: true}, reply{status: 200, body: part, hangs: true})
	case s.ledgersPerObject > 0:
		return good
	case fault == 5:
		return reply{status: 200, body: pick(r, part, "<html>Maintenance</html>", "{}", good.body+good.body)}
	case fault == 6:
		return pick(r, c.error(-32098, "queue is full"), c.error(-32603, "internal error"), c.error(-32600, "database is locked"))
	case fault == 7:
		return c.error(-32001, "request exceeded processing limit threshold")
	case c.Method == "getEvents":
		return s.contradiction(r, now, *c)
	}
	return good
}

// contradiction answers another request than the one it was sent.
func (s *server) contradiction(r *rand.Rand, now int64, c call) reply {
	p := &c.Params
	start := startOf(&c)
	if s.overlaps[p.Pagination.Cursor] { // it answers a cursor with an empty page, as one provider did
		return s.page(&c, nil, endOf(start), now, 0)
	}
	switch r.IntN(5) {
	case 0: // the cursor does not advance
		return s.page(&c, nil, endOf(start-1), now, 0)
	case 1: // it skips what it was asked for, and its cursor runs past the end
		if p.EndLedger != 0 {
			return s.page(&c, nil, endOf(p.EndLedger+r.Uint32N(3)), now, 0)
		}
	case 2: // a cache gives the empty reply to a later request
		if c.ID = []byte(fmt.Sprint(start + 1)); p.EndLedger != 0 {
			return s.page(&c, nil, endOf(p.EndLedger-1), now, 0)
		}
	case 3: // it claims ledgers that its node does not have
		if _, latest := s.chain.window(now); p.EndLedger == latest+1 && start < latest {
			return s.page(&c, s.chain.between(start, latest-1), endOf(latest), now, 1)
		}
	case 4: // its events are out of order
		if events := slices.Clone(s.chain.between(start, max(p.EndLedger, 1)-1)); len(events) > 2 {
			events[0], events[1] = events[1], events[0]
			return s.page(&c, events, endOf(p.EndLedger-1), now, 0)
		}
	}
	return c.error(-32603, "internal error")
}

func endOf(ledger uint32) string {
	return fmt.Sprintf("%019d-4294967295", uint64(ledger)<<32|0xffffffff)
}

func startOf(c *call) uint32 {
	if cursor := c.Params.Pagination.Cursor; cursor != "" {
		operation, _ := strconv.ParseUint(cursor[:19], 10, 64)
		return uint32(operation >> 32)
	}
	return c.Params.StartLedger
}

func (s *server) windowMembers(now int64, lag uint32) string {
	oldest, latest := s.chain.window(now)
	latest = max(latest-lag, oldest)
	members := fmt.Sprintf(`"latestLedger":%d,"oldestLedger":%d`, latest, oldest)
	if !s.noTimes {
		members += fmt.Sprintf(`,"latestLedgerCloseTime":"%d","oldestLedgerCloseTime":"%d"`, closeTime(latest), closeTime(oldest))
	}
	return members
}

func (s *server) page(c *call, events []chainEvent, cursor string, now int64, lag uint32) reply {
	var list []string
	for _, e := range events {
		list = append(list, "{"+e.members+"}")
	}
	return c.result(fmt.Sprintf(`"events":[%s],"cursor":%q,%s`, strings.Join(list, ","), cursor, s.windowMembers(now, lag)))
}

func (s *server) honest(r *rand.Rand, now int64, c *call) reply {
	lag := pick(r, 0, 0, s.maxLag)
	oldest, latest := s.chain.window(now)
	switch {
	case s.ledgersPerObject > 0:
		return s.lake(c, latest)
	case c.Method == "getNetwork":
		return c.result(`"passphrase":"simulation"`)
	case c.Method == "getHealth" && s.unhealthy:
		return c.error(-32603, "latency (1m) since last known ledger closed is too high")
	case c.Method == "getHealth":
		return c.result(s.windowMembers(now, lag))
	}
	latest = max(latest-lag, oldest)
	p, start := &c.Params, startOf(c)
	last := min(start+9999, latest)
	if p.EndLedger != 0 {
		last = min(last, p.EndLedger-1)
	}
	switch {
	case p.Pagination.Cursor != "" && p.StartLedger+p.EndLedger != 0:
		return c.error(-32602, "ledger ranges and cursor cannot both be set")
	case p.Pagination.Limit > s.pageLimit:
		return c.error(-32602, fmt.Sprint("limit must not exceed ", s.pageLimit))
	case start < oldest || start > latest:
		return c.error(-32600, fmt.Sprintf("startLedger must be within the ledger range: %d - %d", oldest, latest))
	case p.EndLedger != 0 && last-start >= s.slowSpan:
		return c.error(-32001, "request exceeded processing limit threshold")
	}
	events := s.chain.between(start, last)
	for len(events) > 0 && events[0].id <= p.Pagination.Cursor {
		events = events[1:]
	}
	if limit := min(p.Pagination.Limit, s.silentLimit); len(events) >= limit {
		full := s.page(c, events[:limit], events[limit-1].id, now, lag)
		if full.last = events[limit-1].id; limit > 1 {
			full.overlap = events[limit-2].id
		}
		return full
	}
	return s.page(c, events, endOf(last), now, lag)
}

func (s *server) lake(c *call, latest uint32) reply {
	c.ID = []byte("1")
	newest := (latest+1)/s.ledgersPerObject*s.ledgersPerObject - 1
	switch {
	case c.Call == "open":
		return c.result(fmt.Sprintf(`"passphrase":"simulation","value":%d`, s.ledgersPerObject))
	case c.Call == "newest":
		return c.result(fmt.Sprintf(`"value":%d`, newest))
	case c.Ledger > newest:
		return reply{status: 404, failure: "no such object"}
	}
	first, order := c.Ledger-c.Ledger%s.ledgersPerObject, binary.LittleEndian
	body := make([]byte, 4)
	for _, e := range s.chain.between(first, first+s.ledgersPerObject-1) {
		body = order.AppendUint32(order.AppendUint64(body, uint64(e.at.Ledger)<<32|uint64(e.at.Tx)<<12), e.at.Index)
		body = append(append(order.AppendUint64(body, uint64(closeTime(e.at.Ledger))), 0, 0), e.key[:]...)
		body = append(order.AppendUint32(body, uint32(len(e.xdr))), e.xdr...)
	}
	return reply{status: 200, body: string(body)}
}
