//go:build slow && linux

package slowlink

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

const (
	bandwidth = 400 * devnet.Kbit
	roundTrip = 150 * time.Millisecond
	// segmentSize is an Internet path's. With loopback's 64 KB, the kernel gives nginx megabytes of send buffer.
	segmentSize = 1400
	// socketBuffer is about what the link holds in one round trip, so a sender feels the link at once.
	socketBuffer = 8 << 10
)

// relay is a slow link to a server. Each direction has one bandwidth, which all connections share.
type relay struct {
	address     string
	down, up    devnet.Link
	connections atomic.Int64
	// resetAt resets the connection that takes the count of bytes down past it, if it is not zero.
	resetAt  int64
	hasReset atomic.Bool
}

func startRelay(t *testing.T, server string, resetAt int64) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r := &relay{address: listener.Addr().String(), resetAt: resetAt}
	r.down.Bandwidth, r.up.Bandwidth = bandwidth, bandwidth
	var group sync.WaitGroup
	group.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.connections.Add(1)
			group.Go(func() { r.join(t.Context(), client.(*net.TCPConn), server) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		group.Wait()
	})
	return r
}

// join relays one connection until either side ends it.
func (r *relay) join(ctx context.Context, client *net.TCPConn, address string) {
	defer client.Close()
	time.Sleep(roundTrip) // TCP's handshake
	server, err := (&net.Dialer{Control: shrinkSocket}).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	_ = client.SetReadBuffer(socketBuffer)
	_ = client.SetWriteBuffer(socketBuffer)

	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	go func() {
		defer hangUp()
		forward(ctx, client, &r.up, func(piece []byte) error {
			_, err := server.Write(piece)
			return err
		})
	}()
	go func() {
		defer hangUp()
		forward(ctx, server, &r.down, func(piece []byte) error {
			if r.takeReset() {
				_ = client.SetLinger(0)
				return syscall.ECONNRESET
			}
			_, err := client.Write(piece)
			return err
		})
	}()
	<-ctx.Done()
}

// takeReset returns true once, when the reset is due.
func (r *relay) takeReset() bool {
	return r.resetAt != 0 && r.down.Carried() >= r.resetAt && r.hasReset.CompareAndSwap(false, true)
}

// forward delivers what it reads, half a round trip after that has crossed the link.
func forward(ctx context.Context, from net.Conn, link *devnet.Link, deliver func([]byte) error) {
	type packet struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan packet, 64)
	go func() {
		defer close(underWay)
		send := func(piece []byte) error {
			select {
			case underWay <- packet{piece, time.Now().Add(roundTrip / 2)}:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		for {
			segment := make([]byte, segmentSize)
			size, readErr := from.Read(segment)
			if _, err := link.Carry(ctx, segment[:size], send); err != nil || readErr != nil {
				return
			}
		}
	}()
	for next := range underWay {
		time.Sleep(time.Until(next.due))
		if err := deliver(next.data); err != nil {
			return
		}
	}
}

// shrinkSocket runs before the handshake, which fixes the segment size and the window's scale.
func shrinkSocket(_, _ string, socket syscall.RawConn) error {
	var failure error
	err := socket.Control(func(fd uintptr) {
		failure = errors.Join(
			syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, segmentSize),
			syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, socketBuffer),
			syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_SNDBUF, socketBuffer),
		)
	})
	return errors.Join(err, failure)
}
