package devnet

import (
	"context"
	"net/http"
	"sync"
	"time"
)

// turn is how long one sender holds a link. It is short, so that senders share the link evenly.
const turn = 20 * time.Millisecond

// Link is a bottleneck that all its senders share. Set its fields before it is used.
type Link struct {
	// Bandwidth of zero means no limit.
	Bandwidth Bandwidth

	mu      sync.Mutex
	freeAt  time.Time
	carried int64
}

// Carried counts the bytes that have crossed the link.
func (l *Link) Carried() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.carried
}

// Carry passes data to deliver piece by piece, each once it has crossed the link. It returns how much was delivered.
func (l *Link) Carry(ctx context.Context, data []byte, deliver func(piece []byte) error) (int, error) {
	pieceSize := len(data)
	if l.Bandwidth != 0 {
		pieceSize = max(1, l.Bandwidth.BytesIn(turn))
	}
	for sent := 0; sent < len(data); sent += pieceSize {
		piece := data[sent:min(sent+pieceSize, len(data))]
		select {
		case <-time.After(time.Until(l.reserve(len(piece)))):
		case <-ctx.Done():
			return sent, ctx.Err()
		}
		l.mu.Lock()
		l.carried += int64(len(piece))
		l.mu.Unlock()
		if err := deliver(piece); err != nil {
			return sent, err
		}
	}
	return len(data), nil
}

// reserve queues some bytes, and returns when they will have crossed.
func (l *Link) reserve(size int) time.Time {
	if l.Bandwidth == 0 {
		return time.Time{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// A sender that wakes late keeps its place, or every late timer would cost bandwidth.
	if now := time.Now(); now.Sub(l.freeAt) > turn {
		l.freeAt = now
	}
	l.freeAt = l.freeAt.Add(l.Bandwidth.TimeFor(size))
	return l.freeAt
}

// Limit sends the bodies of a handler's replies over the link. Requests and headers go free.
func (l *Link) Limit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(&limitedWriter{w, r.Context(), l}, r)
	})
}

type limitedWriter struct {
	http.ResponseWriter
	ctx  context.Context
	link *Link
}

func (w *limitedWriter) Write(data []byte) (int, error) {
	return w.link.Carry(w.ctx, data, func(piece []byte) error {
		if _, err := w.ResponseWriter.Write(piece); err != nil {
			return err
		}
		return http.NewResponseController(w.ResponseWriter).Flush()
	})
}

// Unwrap lets Faulty reach the connection.
func (w *limitedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
