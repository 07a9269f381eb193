// Package source carries the core's requests to RPC servers, packs and lakes.
// It alone knows their URLs, and it decides nothing: the core reads every reply.
package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
)

// The methods of the fetch import. See docs/architecture.md.
const getFresh = 2

// Response is where a source writes its response.
type Response interface {
	Head(status int, retryAfter string)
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

// statusOf returns the status that stands for a failure to read a file, or zero if it is not that kind.
func statusOf(err error) (status int, retryAfter string) {
	if answer, ok := errors.AsType[*statusError](err); ok {
		return answer.status, answer.retryAfter
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return http.StatusNotFound, ""
	case errors.Is(err, fs.ErrPermission):
		return http.StatusForbidden, ""
	}
	return 0, ""
}
