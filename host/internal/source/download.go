package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/stealthscan/stealthscan/internal/wire"
)

// Download reads one file of packs without the core, and stops a byte past the limit. It tries a few
// times, but gives up once nothing has come for as long as its patience. An error may hold secrets.
func (p Packs) Download(ctx context.Context, method uint32, name string, limit int64, patience time.Duration) ([]byte, error) {
	const tries = 5
	for try, pause := 1, 100*time.Millisecond; ; try, pause = try+1, 3*pause {
		attempt, cancel := context.WithCancelCause(ctx)
		d := &download{limit: limit, patience: patience}
		d.silence = time.AfterFunc(patience, func() { cancel(errSilent) })
		err := p.Do(attempt, method, []byte(name), d)
		d.silence.Stop()
		cancel(nil)
		switch {
		case err == nil:
			return d.data.Bytes(), nil
		case errors.Is(context.Cause(attempt), errSilent):
			return nil, fmt.Errorf("%w for %s", errSilent, patience)
		case try == tries || FailureOf(err) != wire.Broken:
			return nil, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

var errSilent = errors.New("the request brought nothing")

// download is the Response that gathers a body.
type download struct {
	data     bytes.Buffer
	limit    int64
	patience time.Duration
	silence  *time.Timer
}

func (*download) Head(int, string) {}
func (*download) Pulse(uint32)     {}

func (d *download) Body(body io.Reader) error {
	_, err := io.Copy(d, io.LimitReader(body, d.limit+1))
	return err
}

func (d *download) Write(chunk []byte) (int, error) {
	d.silence.Reset(d.patience)
	return d.data.Write(chunk)
}
