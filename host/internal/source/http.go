package source

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// newClient returns a client for one scan. If the caller has none, it is tuned for many
// requests to one host. Either way it follows no redirect to a host that the user did not name.
func newClient(given *http.Client) *http.Client {
	if given != nil {
		client := *given
		if client.CheckRedirect == nil {
			client.CheckRedirect = stayAtOrigin
		}
		return &client
	}
	return &http.Client{CheckRedirect: stayAtOrigin, Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 30 * time.Second,
		ForceAttemptHTTP2:   true,
		// Without pings, every retry would go down the same dead HTTP/2 connection.
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 10 * time.Second},
		MaxIdleConnsPerHost: 4096,
		IdleConnTimeout:     30 * time.Second,
	}}
}

// stayAtOrigin follows a few redirects that keep the origin and the method. Any other is returned as the response.
func stayAtOrigin(next *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	first := via[0]
	isSameRequest := next.Method == first.Method && originOf(next.URL) == originOf(first.URL)
	if !isSameRequest || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// originOf spells an origin one way, as JavaScript's URL does: in lower case, and with no default port.
func originOf(u *url.URL) string {
	defaultPort := ":80"
	if u.Scheme == "https" {
		defaultPort = ":443"
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// Endpoint is a URL, and how to call it.
type Endpoint struct {
	URL    *url.URL
	Header http.Header
	Client *http.Client
}

// send makes one request. The endpoint's own headers replace the extra ones. An error never quotes the URL.
func (e *Endpoint) send(ctx context.Context, method string, to *url.URL, body io.Reader, extra http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, to.String(), body)
	if err != nil {
		return nil, errors.New("the URL cannot be requested")
	}
	request.Header.Set("User-Agent", "stealthscan")
	maps.Copy(request.Header, extra)
	for name, values := range e.Header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	response, err := e.Client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err
	}
	return response, err
}

// RPC is a Stellar RPC server.
type RPC struct{ Endpoint }

// Do implements Source.
func (r *RPC) Do(ctx context.Context, _ uint32, payload []byte, response Response) error {
	reply, err := r.post(ctx, payload)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	response.Head(reply.StatusCode, reply.Header.Get("Retry-After"))
	return response.Body(reply.Body)
}

func (r *RPC) post(ctx context.Context, payload []byte) (*http.Response, error) {
	return r.send(ctx, http.MethodPost, r.URL, bytes.NewReader(payload), http.Header{"Content-Type": {"application/json"}})
}

// Site is files below a URL.
type Site struct{ Endpoint }

// ReadObject implements Files.
func (s *Site) ReadObject(ctx context.Context, key string) (io.ReadCloser, error) {
	return s.get(ctx, key, nil)
}

// get returns a file's content, or a *statusError if the server answers with anything but 200.
func (s *Site) get(ctx context.Context, key string, header http.Header) (io.ReadCloser, error) {
	reply, err := s.send(ctx, http.MethodGet, s.URL.JoinPath(key), nil, header)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode == http.StatusOK {
		return reply.Body, nil
	}
	// Reading a short error page to its end keeps the connection.
	_, _ = io.CopyN(io.Discard, reply.Body, 4<<10)
	_ = reply.Body.Close()
	return nil, &statusError{status: reply.StatusCode, retryAfter: reply.Header.Get("Retry-After")}
}
