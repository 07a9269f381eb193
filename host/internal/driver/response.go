package driver

import (
	"context"
	"encoding/binary"
	"io"
	"sync"

	"github.com/stealthscan/stealthscan/host/internal/source"
)

// chunk is the memory for one piece of a body. Driver.Apply returns it to chunks once the core has read it.
type chunk [128 << 10]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// response is the source.Response that posts each part of one request's response to a driver.
type response struct {
	driver *Driver
	// ctx ends when the request is cancelled.
	ctx     context.Context
	request uint32
}

func (r response) Head(status int, retryAfter string) {
	head := binary.LittleEndian.AppendUint32(nil, uint32(status))
	head = append(head, retryAfter...)
	r.post(Call{Export: "response_head", Input: head})
}

func (r response) Pulse(bytes uint32) {
	r.post(Call{Export: "response_pulse", Input: binary.LittleEndian.AppendUint32(nil, bytes)})
}

func (r response) Body(body io.Reader) error {
	for {
		buffer := chunks.Get().(*chunk)
		n, err := body.Read(buffer[:])
		if n == 0 {
			chunks.Put(buffer)
		} else {
			posted := r.post(Call{Export: "response_body", Input: buffer[:n], chunk: buffer})
			if !posted {
				return r.ctx.Err()
			}
		}
		// An error that only wraps EOF means that the body was cut short.
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// end tells the core that the response is over, and why if it failed.
func (r response) end(err error) {
	var failure []byte
	if err != nil {
		failure = append(failure, byte(source.FailureOf(err)))
		failure = append(failure, err.Error()...)
	}
	r.post(Call{Export: "response_end", Input: failure})
}

// post reports false if the request was cancelled before the call could be queued.
func (r response) post(call Call) bool {
	call.Arg = r.request
	return r.driver.postUntil(r.ctx, call)
}
