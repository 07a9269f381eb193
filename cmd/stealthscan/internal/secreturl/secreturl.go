// Package secreturl makes requests to a URL that may hold a token, so that no part of it reaches an error or another server.
package secreturl

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/stealthscan/stealthscan/internal/usertext"
)

// Parse reads a URL as it was pasted.
func Parse(location string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimSpace(usertext.Plain(location)))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return nil, errors.New("it must be one valid URL that starts with https:// or http://")
	}
	return parsed, nil
}

// NewClient returns a client that follows no redirect.
func NewClient() *http.Client {
	return &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Hide returns the cause of a request's failure, without the URL, its host or the address that the host stands for.
func Hide(secret *url.URL, err error) error {
	if failure, isOfRequest := errors.AsType[*url.Error](err); isOfRequest {
		err = failure.Err
	}
	if failure, isOfConnection := errors.AsType[*net.OpError](err); isOfConnection {
		err = failure.Err
	}
	// A server that does not speak HTTP may have sent the request back, and the error then quotes it.
	cause, _, _ := strings.Cut(err.Error(), `"`)
	return errors.New(strings.TrimSpace(strings.ReplaceAll(cause, secret.Hostname(), "its host")))
}
