package source

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// Files is a tree of files, by slash-separated keys.
type Files interface {
	ReadObject(ctx context.Context, key string) (io.ReadCloser, error)
}

// Folder is files on this machine.
type Folder string

func (f Folder) path(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

// ReadObject implements Files.
func (f Folder) ReadObject(_ context.Context, key string) (io.ReadCloser, error) {
	return os.Open(f.path(key))
}

// ListObjects implements lake.Lister.
func (f Folder) ListObjects(_ context.Context, folder string) ([]string, error) {
	dir, err := os.Open(f.path(folder))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

// Packs is a manifest and its packs.
type Packs struct {
	Files Files
	// surveyed holds Options.Manifest until the core has asked for it.
	surveyed atomic.Pointer[[]byte]
}

// Do implements Source.
func (p *Packs) Do(ctx context.Context, method uint32, path []byte, response Response) error {
	file, err := p.open(ctx, method, string(path))
	if err != nil {
		reportStatus(err, response)
		return err
	}
	defer file.Close()
	return response.Body(file)
}

func (p *Packs) open(ctx context.Context, method uint32, path string) (io.ReadCloser, error) {
	if path == packformat.ManifestName {
		if manifest := p.surveyed.Swap(nil); manifest != nil {
			return io.NopCloser(bytes.NewReader(*manifest)), nil
		}
	}
	// Only a site can have a cache in front of it.
	site, isSite := p.Files.(*Site)
	if isSite && method == wire.GetFresh {
		return site.get(ctx, path, http.Header{"Cache-Control": {"no-cache"}})
	}
	return p.Files.ReadObject(ctx, path)
}
