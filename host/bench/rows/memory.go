//go:build unix

package main

import (
	"io"
	"net"
	"net/http"
	"slices"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

// chunkSize is what a socket hands over at once.
const chunkSize = 64 << 10

// memoryClient answers from a copy of a scheme 2 chain, made from the same seed as the server's.
func memoryClient(c *chain) *http.Client {
	copied, _ := devnet.Generate(devnet.Spec{
		Config:        devnet.Config{Oldest: c.OldestLedger, Latest: c.LatestLedger},
		Seed:          1,
		Announcements: c.Announcements,
		Payments:      len(c.Payments),
		Recipients:    devnet.DemoRecipients(len(c.Keys)),
		Senders:       []devnet.Sender{devnet.LatestSender},
	})
	return &http.Client{Transport: memoryTransport{&devnet.Server{Chain: copied}}}
}

type memoryTransport struct{ server *devnet.Server }

func (t memoryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	r := &reply{header: http.Header{}, status: http.StatusOK}
	t.server.ServeHTTP(r, request)
	return &http.Response{StatusCode: r.status, Header: r.header, Body: io.NopCloser(r), ContentLength: -1}, nil
}

// reply is a response's writer and then its body. It keeps the slices that it
// is given, and copies nothing, since devnet never changes what it has written.
type reply struct {
	header http.Header
	status int
	pieces net.Buffers
}

func (r *reply) Header() http.Header    { return r.header }
func (r *reply) WriteHeader(status int) { r.status = status }

func (r *reply) Write(piece []byte) (int, error) {
	r.pieces = append(r.pieces, slices.Clip(piece))
	return len(piece), nil
}

func (r *reply) Read(out []byte) (int, error) { return r.pieces.Read(out[:min(len(out), chunkSize)]) }
