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
)

const lakePath, packsPath = "/lake", "/packs"

// withHistory serves a chain's lake and packs, and leaves every other path to RPC.
func withHistory(rpc http.Handler, chain *devnet.Chain, packs http.Handler, latency time.Duration) http.Handler {
	trees := map[string]http.Handler{lakePath: &devlake.Lake{Chain: chain}, packsPath: packs}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for root, tree := range trees {
			if !strings.HasPrefix(r.URL.Path, root+"/") {
				continue
			}
			w.Header().Set("Access-Control-Allow-Origin", "*")
			if r.Method == http.MethodOptions {
				w.Header().Set("Access-Control-Allow-Headers", "*, Authorization")
				return
			}
			select {
			case <-time.After(latency):
				http.StripPrefix(root, tree).ServeHTTP(w, r)
			case <-r.Context().Done():
			}
			return
		}
		rpc.ServeHTTP(w, r)
	})
}

// lazyPacks indexes a chain when its manifest is asked for, so packs that nobody reads cost nothing.
type lazyPacks struct {
	// ctx is not a request's, so that a first index outlasts a client who tires of waiting.
	ctx    context.Context
	cancel context.CancelFunc
	chain  *devnet.Chain
	folder string

	mu      sync.Mutex
	indexed uint32
}

func newLazyPacks(ctx context.Context, chain *devnet.Chain, folder string) *lazyPacks {
	p := &lazyPacks{chain: chain, folder: folder}
	p.ctx, p.cancel = context.WithCancel(ctx)
	return p
}

// close returns once nothing more will be written to the folder.
func (p *lazyPacks) close() {
	p.cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.indexed = 0
}

func (p *lazyPacks) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path.Ext(r.URL.Path) == ".pack" {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	} else if err := p.update(); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	} else {
		w.Header().Set("Cache-Control", "no-cache")
		r.Header.Del("If-Modified-Since") // the manifest can change twice in a second
	}
	http.FileServer(http.Dir(p.folder)).ServeHTTP(w, r)
}

func (p *lazyPacks) update() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	latest := p.chain.Latest()
	if latest == p.indexed || p.ctx.Err() != nil {
		return p.ctx.Err()
	}
	// The index has a node of its own, with the whole chain, no latency and no faults.
	url, stop, err := listen.HTTP("127.0.0.1:0", &devnet.Server{Chain: p.chain})
	if err != nil {
		return err
	}
	defer stop()
	scanner, err := host.NewScanner(host.Config{Engine: host.EngineNative})
	if err != nil {
		return err
	}
	defer scanner.Close()
	err = scanner.Index(p.ctx, p.folder, host.Options{
		Contracts: []string{devnet.Contract}, RPC: []string{url}, FromLedger: p.chain.Oldest(), ToLedger: latest,
	})
	if err == nil {
		p.indexed = latest
	}
	return err
}
