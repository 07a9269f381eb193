// Package listen runs the command line's HTTP servers: those of the devnet, and the one for metrics.
package listen

import (
	"net"
	"net/http"
	"time"
)

// Server serves HTTP in the background.
type Server struct {
	// URL holds the port that the system assigned, if the address left that open.
	URL string

	server *http.Server
}

// HTTP serves a handler at an address, until the server is closed.
func HTTP(address string, handler http.Handler) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	return &Server{URL: "http://" + listener.Addr().String(), server: server}, nil
}

// Close stops the server at once, without waiting for the requests that it is answering.
func (s *Server) Close() {
	_ = s.server.Close()
}
