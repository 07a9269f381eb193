// Package slowlink tests whole scans through a real nginx, with TLS and HTTP/2, on a link like a phone's.
// The clients are package host, and the JavaScript package in Node and in Chromium.
//
// The tests need Linux, and take about two minutes, nearly all of it waiting. So they are behind a build tag:
//
//	go test -tags slow ./internal/slowlink
//	go test -tags slow ./internal/slowlink -v -run 'TestBehindNginx/reset/go'
//
// They skip what needs a missing program, or fail under CI=true.
package slowlink
