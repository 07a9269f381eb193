//go:build wasip1

package main

import "unsafe"

//go:wasmimport stealthscan reply
//go:noescape
func reply(data *byte, size uint32)

//go:wasmimport stealthscan fetch
//go:noescape
func fetch(request, source, method uint32, data *byte, size uint32)

//go:wasmimport stealthscan cancel
func cancel(request uint32)

//go:wasmimport stealthscan set_timer
func setTimer(ms uint32)

//go:wasmimport stealthscan run_job
//go:noescape
func runJob(job uint32, data *byte, size uint32)

//go:wasmimport stealthscan deliver
//go:noescape
func deliver(kind uint32, data *byte, size uint32)

//go:wasmimport stealthscan now
func now() float64

//go:wasmimport stealthscan random
//go:noescape
func random(data *byte, size uint32)

// span returns a slice as the address and the size that imports take.
func span(data []byte) (*byte, uint32) { return unsafe.SliceData(data), uint32(len(data)) }

// imports is the host, as the core sees it.
type imports struct{}

func (imports) Fetch(request, source, method uint32, payload []byte) {
	data, size := span(payload)
	fetch(request, source, method, data, size)
}

func (imports) RunJob(job uint32, encoded []byte) {
	data, size := span(encoded)
	runJob(job, data, size)
}

func (imports) Deliver(kind uint32, delivery []byte) {
	data, size := span(delivery)
	deliver(kind, data, size)
}

func (imports) Cancel(request uint32) { cancel(request) }
func (imports) SetTimer(ms uint32)    { setTimer(ms) }
func (imports) Now() int64            { return int64(now()) }
func (imports) Random(out []byte)     { random(span(out)) }
