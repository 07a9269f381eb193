package fetch

// patience says how long an endpoint's requests may be silent. Times are milliseconds.
type patience struct {
	least, longest int64
	// Questions and bulk requests are timed apart: a node answers one from a cache, and the other from its database.
	question, bulk int64
	hasBulk        bool
	// quickest is the least latency of any bulk request.
	quickest int64
}

func newPatience(timeout int64) patience {
	// A real server gives up by itself after 10 s. A short timeout still leaves room for one slow answer.
	const usual, beyondServers = 3000, 12000
	return patience{least: max(timeout/10, min(usual, timeout*3/5)), longest: max(timeout*2/5, min(beyondServers, timeout*4/5))}
}

func (p *patience) learn(bulk bool, latency int64) {
	lately := &p.question
	if bulk {
		if !p.hasBulk || latency < p.quickest {
			p.quickest = latency
		}
		lately, p.hasBulk = &p.bulk, true
	}
	*lately = max(*lately-*lately/32, latency)
}

// forRequest gives a quick endpoint that has gone quiet little time, which leaves
// some for several more tries. Each of those gets twice as long.
func (p *patience) forRequest(r *Request) int64 {
	lately, hangs := p.question, r.Hangs
	if r.Bulk {
		lately = max(lately, p.bulk)
	}
	if r.Bulk && !p.hasBulk && (!r.HasStandby || hangs > 0) {
		// Until it has served one, nothing says that it is quick. So one try is a long one.
		if hangs--; hangs < 0 || r.HasStandby && hangs == 0 {
			return p.longest
		}
	}
	return min(max(p.least, 3*lately), p.longest) << min(hangs, 2)
}
