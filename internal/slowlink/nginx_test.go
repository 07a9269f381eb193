//go:build slow && linux

package slowlink

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/internal/installed"
)

// nginxConfig changes no default that bears on a connection. It only keeps nginx to one process and one folder.
const nginxConfig = `
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {}
http {
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	scgi_temp_path scgi;
	uwsgi_temp_path uwsgi;
	log_format brief '$server_protocol $status';
	access_log access.log brief;
	limit_req_zone $binary_remote_addr zone=twice_a_second:1m rate=2r/s;
	server {
		listen %s ssl http2;
		ssl_certificate %q;
		ssl_certificate_key %q;
		location / { %s }
	}
}
`

type nginx struct{ address, folder string }

// startNginx serves every path by the given directives.
func startNginx(t *testing.T, c certificate, directives string) nginx {
	n := nginx{reserveAddress(t), t.TempDir()}
	config := filepath.Join(n.folder, "nginx.conf")
	check(t, os.WriteFile(config, fmt.Appendf(nil, nginxConfig, n.address, c.file, c.keyFile, directives), 0o600))
	exited := startProcess(t, exec.Command(findNginx(t), "-p", n.folder, "-c", config))
	for {
		// nginx writes this file once it listens.
		if _, err := os.Stat(filepath.Join(n.folder, "nginx.pid")); err == nil {
			return n
		}
		select {
		case <-exited:
			t.Fatal("nginx did not start")
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// reserveAddress has the system assign a port, since nginx cannot listen on port 0.
// The socket stays bound and never listens, so nginx can take the port and the system will not assign it again.
func reserveAddress(t *testing.T) string {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	check(t, err)
	t.Cleanup(func() { _ = syscall.Close(socket) })
	check(t, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	check(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	check(t, err)
	return fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port)
}

func findNginx(t *testing.T) string { return installed.Program(t, "nginx", "/usr/sbin/nginx") }

// accessLog counts the requests that nginx has finished with.
type accessLog struct {
	requests   int
	byProtocol map[string]int
	byStatus   map[string]int
}

func (n nginx) readLog(t *testing.T) accessLog {
	text, err := os.ReadFile(filepath.Join(n.folder, "access.log"))
	check(t, err)
	log := accessLog{byProtocol: map[string]int{}, byStatus: map[string]int{}}
	for line := range strings.Lines(string(text)) {
		protocol, status, _ := strings.Cut(strings.TrimSpace(line), " ")
		log.requests++
		log.byProtocol[protocol]++
		log.byStatus[status]++
	}
	return log
}
