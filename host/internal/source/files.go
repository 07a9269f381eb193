package source

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"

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
type Packs struct{ Files Files }

// Do implements Source.
func (p Packs) Do(ctx context.Context, method uint32, path []byte, response Response) error {
	var file io.ReadCloser
	var err error
	if site, ok := p.Files.(*Site); ok && method == wire.GetFresh {
		file, err = site.get(ctx, string(path), http.Header{"Cache-Control": {"no-cache"}})
	} else {
		file, err = p.Files.ReadObject(ctx, string(path))
	}
	if err != nil {
		return reportStatus(err, response)
	}
	defer file.Close()
	return response.Body(file)
}
