package fetch

// patience says how long an endpoint's requests may be silent. Times are milliseconds.
type patience struct {
	// least and longest bound the silence that a first try is allowed.
	least, longest int64
	// question and bulk are the highest recent latencies of each kind of request. They are kept apart
	// because a node answers a question from a cache, and a bulk request from its database.
	question, bulk int64
	// hasBulk means that a bulk request has succeeded. Until then, bulk and quickest are zero.
	hasBulk bool
	// quickest is the least latency of any bulk request.
	quickest int64
}

func newPatience(timeout int64) patience {
	const (
		usual = 3000
		// A real server gives up by itself after 10 s.
		beyondServers = 12_000
	)
	// Both bounds stay below the timeout, so that a short one still leaves room for one slow answer.
	return patience{
		least:   max(timeout/10, min(usual, timeout*3/5)),
		longest: max(timeout*2/5, min(beyondServers, timeout*4/5)),
	}
}

// learn takes in the latency of a request that succeeded.
func (p *patience) learn(bulk bool, latency int64) {
	// Each reply takes one part in this many off an earlier peak.
	const decay = 32
	if !bulk {
		p.question = max(p.question-p.question/decay, latency)
		return
	}
	if !p.hasBulk || latency < p.quickest {
		p.quickest = latency
	}
	p.hasBulk = true
	p.bulk = max(p.bulk-p.bulk/decay, latency)
}

// forRequest returns how long a request may be silent. A quick endpoint that has gone quiet
// gets little time, which leaves some for several more tries. Each of those gets twice as long.
func (p *patience) forRequest(r *Request) int64 {
	const (
		timesLatency  = 3
		mostDoublings = 2
	)
	latency := p.question
	if r.Bulk {
		latency = max(latency, p.bulk)
	}
	doublings := r.Hangs
	if r.Bulk && !p.hasBulk {
		// Until the endpoint has served a bulk request, nothing says that it is quick, so one try is a long one.
		// That is the first try, or the second if another endpoint could serve the request.
		longTry := 0
		if r.HasStandby {
			longTry = 1
		}
		if r.Hangs == longTry {
			return p.longest
		}
		if r.Hangs > longTry {
			doublings--
		}
	}
	firstTry := min(max(p.least, timesLatency*latency), p.longest)
	return firstTry << min(doublings, mostDoublings)
}
