// Package source carries the core's requests to RPC servers, packs and lakes.
// It decides nothing: the core reads every reply.
//
// Options is the one home of the options that name sources. Its Open checks them and returns a Set.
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

// Is lets a missing or forbidden object look the same over HTTP as it does in a folder.
func (e *statusError) Is(target error) bool {
	switch e.status {
	case http.StatusNotFound:
		return target == fs.ErrNotExist
	case http.StatusForbidden:
		return target == fs.ErrPermission
	}
	return false
}

// reportStatus passes on the HTTP status behind a failure to read a file, if it says more than that the file cannot be had.
func reportStatus(err error, response Response) {
	answer, hasStatus := errors.AsType[*statusError](err)
	if hasStatus && FailureOf(err) == wire.Broken {
		response.Head(answer.status, answer.retryAfter)
	}
}

// FailureOf says what kind of failure an error from Do is.
func FailureOf(err error) wire.Failure {
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return wire.Untrusted
	case errors.Is(err, lake.ErrDamaged):
		return wire.Damaged
	case errors.As(err, new(*net.OpError)):
		// A firewall's refusal is a permission error too, but it says nothing about the file.
		return wire.Broken
	case errors.Is(err, fs.ErrNotExist):
		return wire.Absent
	case errors.Is(err, fs.ErrPermission):
		return wire.Denied
	}
	return wire.Broken
}
