package devnetcmd

import (
	"context"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/listen"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devlake"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/transferformat"
)

const (
	lakePath  = "/lake"
	packsPath = "/packs"
)

// withHistory serves a chain's lake and packs, and leaves every other path to RPC.
func withHistory(rpc http.Handler, chain *devnet.Chain, packs http.Handler, latency time.Duration) http.Handler {
	lake := http.StripPrefix(lakePath, &devlake.Lake{Chain: chain})
	packs = http.StripPrefix(packsPath, packs)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, lakePath+"/"):
			serveFiles(w, r, lake, latency)
		case strings.HasPrefix(r.URL.Path, packsPath+"/"):
			serveFiles(w, r, packs, latency)
		default:
			rpc.ServeHTTP(w, r)
		}
	})
}

// serveFiles answers as a public file server would: to a page of any origin, and after some latency.
func serveFiles(w http.ResponseWriter, r *http.Request, files http.Handler, latency time.Duration) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	if r.Method == http.MethodOptions {
		w.Header().Set("Access-Control-Allow-Headers", "*, Authorization")
		return
	}
	select {
	case <-time.After(latency):
		files.ServeHTTP(w, r)
	case <-r.Context().Done():
	}
}

// lazyPacks indexes a chain when its manifest is asked for, so packs that nobody reads cost nothing.
type lazyPacks struct {
	// ctx is not a request's, so that a first index outlasts a client who tires of waiting.
	ctx    context.Context
	cancel context.CancelFunc
	chain  *devnet.Chain
	folder string

	// mu is held for as long as an index runs.
	mu sync.Mutex
	// indexed is the last ledger in the packs, and transfersIndexed in their transfers. Each is 0 before its first index.
	indexed, transfersIndexed uint32
}

func newLazyPacks(ctx context.Context, chain *devnet.Chain, folder string) *lazyPacks {
	ctx, cancel := context.WithCancel(ctx)
	return &lazyPacks{ctx: ctx, cancel: cancel, chain: chain, folder: folder}
}

// close returns once nothing more will be written to the folder.
func (p *lazyPacks) close() {
	p.cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.indexed, p.transfersIndexed = 0, 0
}

func (p *lazyPacks) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	files := http.FileServer(http.Dir(p.folder))
	if strings.Contains(r.URL.Path, "/.") {
		http.NotFound(w, r)
		return
	}
	if path.Ext(r.URL.Path) == ".pack" {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
		files.ServeHTTP(w, r)
		return
	}
	if err := p.update(strings.HasPrefix(r.URL.Path, "/"+transferformat.Folder+"/")); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	// The manifest can change twice in a second, which this header cannot tell.
	r.Header.Del("If-Modified-Since")
	files.ServeHTTP(w, r)
}

// update indexes the chain up to its latest ledger. Transfers take whole ledgers, so they too are made only when they are asked for.
func (p *lazyPacks) update(withTransfers bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.ctx.Err(); err != nil {
		return err
	}
	latest := p.chain.Latest()
	if latest == p.transfersIndexed || latest == p.indexed && !withTransfers {
		return nil
	}
	// The index has a node of its own, with the whole chain, no latency and no faults.
	node, err := listen.HTTP("127.0.0.1:0", &devnet.Server{Chain: p.chain})
	if err != nil {
		return err
	}
	defer node.Close()
	scanner, err := host.NewScanner(host.Config{Engine: host.EngineNative})
	if err != nil {
		return err
	}
	defer scanner.Close()
	options := host.Options{
		Contracts:  []string{devnet.Contract},
		RPC:        []string{node.URL},
		FromLedger: p.chain.Oldest(),
		ToLedger:   latest,
		Transfers:  withTransfers,
	}
	if err := scanner.Index(p.ctx, p.folder, options); err != nil {
		return err
	}
	p.indexed = latest
	if withTransfers {
		p.transfersIndexed = latest
	}
	return nil
}
