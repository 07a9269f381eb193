// Package source carries the core's requests to RPC servers, packs and lakes.
// It alone knows their URLs, and it decides nothing: the core reads every reply.
package source

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"

	"github.com/stealthscan/stealthscan/host/internal/lake"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// Response is where a source writes its response.
type Response interface {
	// Head is for a response that came over HTTP.
	Head(status int, retryAfter string)
	// Pulse says that the request is alive, and has downloaded so many more bytes than Body will pass on.
	Pulse(bytes uint32)
	// Body passes on all that a reader holds.
	Body(body io.Reader) error
}

// Source is one source of a scan. It is safe for concurrent use.
type Source interface {
	// Do runs one request to its end. An error is why it failed, and may hold secrets.
	Do(ctx context.Context, method uint32, payload []byte, response Response) error
}

// statusError is an HTTP status other than 200.
type statusError struct {
	status     int
	retryAfter string
}

func (e *statusError) Error() string { return fmt.Sprintf("HTTP %d", e.status) }

func (e *statusError) Is(target error) bool {
	return target == fs.ErrNotExist && e.status == http.StatusNotFound ||
		target == fs.ErrPermission && e.status == http.StatusForbidden
}

// reportStatus passes on the HTTP status behind a failure to read a file, if it says more than that the file cannot be had.
func reportStatus(err error, response Response) error {
	if answer, ok := errors.AsType[*statusError](err); ok && FailureOf(err) == wire.Broken {
		response.Head(answer.status, answer.retryAfter)
	}
	return err
}

// FailureOf says what kind of failure an error from Do is.
func FailureOf(err error) wire.Failure {
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return wire.Untrusted
	case errors.Is(err, lake.ErrDamaged):
		return wire.Damaged
	case errors.As(err, new(*net.OpError)): // a firewall's refusal says nothing of the file
		return wire.Broken
	case errors.Is(err, fs.ErrNotExist):
		return wire.Absent
	case errors.Is(err, fs.ErrPermission):
		return wire.Denied
	}
	return wire.Broken
}
