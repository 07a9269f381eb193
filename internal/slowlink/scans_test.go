//go:build slow && linux

package slowlink

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

const (
	// packCount packs take the link 85 s, and rpcAnnouncements 57 s.
	packCount, announcementsPerPack = 6, 16_000
	rpcAnnouncements                = 5000
	// manyPackCount is enough streams that nginx leaves some quiet for long.
	manyPackCount = 13
	// pastTimeout is longer than a scan's default timeout.
	pastTimeout = 35 * time.Second
)

func TestBehindNginx(t *testing.T) {
	findNginx(t)
	trusted, untrusted := newCertificate(t, "trusted"), newCertificate(t, "untrusted")
	packs, site := newPacks(t, packCount*announcementsPerPack), &jsSite{folder: t.TempDir()}
	manyPacks := newPacks(t, manyPackCount*announcementsPerPack)
	clients := []client{goClient(t, trusted), nodeClient(site, trusted), chromiumClient(site, trusted)}
	// A page is not told why a connection failed.
	toldOfCertificates := clients[:2]

	// t.Parallel would run only one for each core, and these do little but wait.
	var group sync.WaitGroup
	defer group.Wait()
	start := func(name string, clients []client, test func(*testing.T, client)) {
		for _, c := range clients {
			group.Go(func() { t.Run(name+"/"+c.name, func(t *testing.T) { test(t, c) }) })
		}
	}

	start("packs", clients, func(t *testing.T, c client) {
		testFaultless(t, trial{client: c, source: packs, certificate: trusted}).wantEarlyResults(t)
	})
	start("many-packs", clients, func(t *testing.T, c client) {
		testOpening(t, trial{client: c, source: manyPacks, certificate: trusted})
	})
	start("rpc", clients, func(t *testing.T, c client) {
		r := testFaultless(t, trial{client: c, source: newRPC(t, rpcAnnouncements, devnet.Week), certificate: trusted})
		// The first pages go out before any size is known. Over HTTP/2, nginx has queued too much of them by then for withdrawing to pay.
		if c.protocol == "HTTP/1.1" {
			r.wantEarlyResults(t)
		}
	})
	start("reset", clients, func(t *testing.T, c client) {
		testReset(t, trial{client: c, source: packs, certificate: trusted})
	})
	start("limiter", clients, func(t *testing.T, c client) {
		// Sixty small pages, so that the limiter holds the scan back and the link does not.
		testLimiter(t, trial{client: c, source: newRPC(t, 300, 600_000), certificate: trusted})
	})
	start("untrusted-rpc", toldOfCertificates, func(t *testing.T, c client) {
		testUntrusted(t, trial{client: c, source: newRPC(t, 100, devnet.Week), certificate: untrusted})
	})
	start("untrusted-packs", toldOfCertificates, func(t *testing.T, c client) {
		testUntrusted(t, trial{client: c, source: packs, certificate: untrusted})
	})
}

func testFaultless(t *testing.T, tr trial) result {
	r := tr.run(t)
	r.wantEveryPayment(t)
	r.wantRetries(t, 0, 0)
	r.wantLittleWaste(t, 0)
	return r
}

// testOpening leaves a long scan after its first third, by when the timeout has passed.
func testOpening(t *testing.T, tr trial) {
	tr.stopAfter = len(tr.source.payments) / 3
	tr.source.payments = tr.source.payments[:tr.stopAfter]
	r := tr.run(t)
	r.wantEveryPayment(t)
	r.wantRetries(t, 0, 0)
	r.wantEarlyResults(t)
}

func testReset(t *testing.T, tr trial) {
	const packsInFlight = 3
	tr.resetAt = int64(bandwidth.BytesIn(pastTimeout))
	r := tr.run(t)
	r.wantEveryPayment(t)
	if !r.link.hasReset.Load() {
		t.Fatal("the scan ended before the reset")
	}
	r.wantRetries(t, 1, packsInFlight)
	// What was in flight is lost, and on average that was half read.
	r.wantLittleWaste(t, packsInFlight*tr.source.firstBytes()/2)
}

func testLimiter(t *testing.T, tr trial) {
	// The burst lets a browser follow its preflight with the request.
	tr.source.directives += " limit_req zone=twice_a_second burst=1 nodelay;"
	r := tr.run(t)
	if refused := r.log.byStatus["503"]; refused == 0 || refused > r.log.requests/3 {
		t.Errorf("nginx refused %d of %d requests, want some, and at most a third", refused, r.log.requests)
	}
	r.wantEveryPayment(t)
}

func testUntrusted(t *testing.T, tr trial) {
	// A scan may open with a few requests at once.
	const firstConnections = 3
	r := tr.run(t)
	if r.Code != host.ErrRefused || !strings.Contains(r.Message, "certificate") {
		t.Errorf("the scan ended as %q, want a refusal that names the certificate: %s", string(r.Code), r.Message)
	}
	// A refusal is tried once more, in case it was a captive portal's.
	r.wantRetries(t, 0, 1)
	if made := r.link.connections.Load(); made == 0 || made > firstConnections || r.log.byStatus["200"] != 0 {
		t.Errorf("the scan made %d connections, and nginx answered %v", made, r.log.byStatus)
	}
}
