//go:build wasip1

// Command module is the WebAssembly module: it binds package abi to exports and
// imports. Build it with "make wasm", which links in the generated kernels.
package main

import (
	"unsafe"

	"github.com/stealthscan/stealthscan/internal/release"
	"github.com/stealthscan/stealthscan/wasm/internal/abi"
)

var (
	core = abi.New(imports{})
	// buffer is where the host writes the input of the next export.
	buffer []byte
)

// The statuses that an export returns.
const (
	succeeded = 0
	failed    = 1 // the reply is an error, as JSON
)

func main() {}

// call runs an export on the first size bytes of buffer, and gives its reply to the host.
func call(export abi.Export, arg, size uint32) uint32 {
	collect(false)
	result, err := export(core, arg, buffer[:size])
	if err != nil {
		reply(span(err.JSON()))
		return failed
	}
	if len(result) > 0 {
		reply(span(result))
	}
	return succeeded
}

//go:wasmexport version
func version() uint32 { return release.Number }

// poisonGarbage lets tests show that the collector frees nothing that is still in use.
//
//go:wasmexport poison_garbage
func poisonGarbage() { collect(true) }

// input returns where the host may write an input of this size. It wipes a buffer that it outgrows, since that may hold keys.
//
//go:wasmexport input
func input(size uint32) unsafe.Pointer {
	if int(size) > len(buffer) {
		clear(buffer)
		buffer = make([]byte, max(int(size), 2*len(buffer)))
	}
	return unsafe.Pointer(unsafe.SliceData(buffer))
}

//go:wasmexport use_scalar_ladder
func useScalarLadder(arg, size uint32) uint32 { return call((*abi.Core).UseScalarLadder, arg, size) }

//go:wasmexport decode_signature
func decodeSignature(arg, size uint32) uint32 { return call((*abi.Core).DecodeSignature, arg, size) }

//go:wasmexport derive_keys
func deriveKeys(arg, size uint32) uint32 { return call((*abi.Core).DeriveKeys, arg, size) }

//go:wasmexport encode_meta_address
func encodeMetaAddress(arg, size uint32) uint32 {
	return call((*abi.Core).EncodeMetaAddress, arg, size)
}

//go:wasmexport decode_meta_address
func decodeMetaAddress(arg, size uint32) uint32 {
	return call((*abi.Core).DecodeMetaAddress, arg, size)
}

//go:wasmexport send
func send(arg, size uint32) uint32 { return call((*abi.Core).Send, arg, size) }

//go:wasmexport check
func check(arg, size uint32) uint32 { return call((*abi.Core).Check, arg, size) }

//go:wasmexport private_scalar
func privateScalar(arg, size uint32) uint32 { return call((*abi.Core).PrivateScalar, arg, size) }

//go:wasmexport sign
func sign(arg, size uint32) uint32 { return call((*abi.Core).Sign, arg, size) }

//go:wasmexport step
func step(arg, size uint32) uint32 { return call((*abi.Core).Step, arg, size) }

//go:wasmexport read_key_file
func readKeyFile(arg, size uint32) uint32 { return call((*abi.Core).ReadKeyFile, arg, size) }

//go:wasmexport load_keys
func loadKeys(arg, size uint32) uint32 { return call((*abi.Core).LoadKeys, arg, size) }

//go:wasmexport load_raw_key
func loadRawKey(arg, size uint32) uint32 { return call((*abi.Core).LoadRawKey, arg, size) }

//go:wasmexport match_job
func matchJob(arg, size uint32) uint32 { return call((*abi.Core).MatchJob, arg, size) }

//go:wasmexport match_list
func matchList(arg, size uint32) uint32 { return call((*abi.Core).MatchList, arg, size) }

//go:wasmexport check_settings
func checkSettings(arg, size uint32) uint32 { return call((*abi.Core).CheckSettings, arg, size) }

//go:wasmexport scan_start
func scanStart(arg, size uint32) uint32 { return call((*abi.Core).ScanStart, arg, size) }

//go:wasmexport response_head
func responseHead(arg, size uint32) uint32 { return call((*abi.Core).ResponseHead, arg, size) }

//go:wasmexport response_body
func responseBody(arg, size uint32) uint32 { return call((*abi.Core).ResponseBody, arg, size) }

//go:wasmexport response_pulse
func responsePulse(arg, size uint32) uint32 { return call((*abi.Core).ResponsePulse, arg, size) }

//go:wasmexport response_end
func responseEnd(arg, size uint32) uint32 { return call((*abi.Core).ResponseEnd, arg, size) }

//go:wasmexport job_done
func jobDone(arg, size uint32) uint32 { return call((*abi.Core).JobDone, arg, size) }

//go:wasmexport taken
func taken(arg, size uint32) uint32 { return call((*abi.Core).Taken, arg, size) }

//go:wasmexport tick
func tick(arg, size uint32) uint32 { return call((*abi.Core).Tick, arg, size) }

//go:wasmexport add_keys
func addKeys(arg, size uint32) uint32 {
	status := call((*abi.Core).AddKeys, arg, size)
	clear(buffer[:size]) // the instance may outlive these keys
	return status
}

//go:wasmexport drop_key
func dropKey(arg, size uint32) uint32 { return call((*abi.Core).DropKey, arg, size) }

//go:wasmexport inbox_open
func inboxOpen(arg, size uint32) uint32 { return call((*abi.Core).InboxOpen, arg, size) }

//go:wasmexport inbox_read
func inboxRead(arg, size uint32) uint32 { return call((*abi.Core).InboxRead, arg, size) }

//go:wasmexport inbox_hear
func inboxHear(arg, size uint32) uint32 { return call((*abi.Core).InboxHear, arg, size) }

//go:wasmexport inbox_start
func inboxStart(arg, size uint32) uint32 { return call((*abi.Core).InboxStart, arg, size) }

//go:wasmexport inbox_list
func inboxList(arg, size uint32) uint32 { return call((*abi.Core).InboxList, arg, size) }

//go:wasmexport inbox_add
func inboxAdd(arg, size uint32) uint32 { return call((*abi.Core).InboxAdd, arg, size) }

//go:wasmexport inbox_rescan
func inboxRescan(arg, size uint32) uint32 { return call((*abi.Core).InboxRescan, arg, size) }

//go:wasmexport inbox_adopt
func inboxAdopt(arg, size uint32) uint32 { return call((*abi.Core).InboxAdopt, arg, size) }

//go:wasmexport inbox_lock
func inboxLock(arg, size uint32) uint32 { return call((*abi.Core).InboxLock, arg, size) }

//go:wasmexport inbox_lead
func inboxLead(arg, size uint32) uint32 { return call((*abi.Core).InboxLead, arg, size) }

//go:wasmexport inbox_remove
func inboxRemove(arg, size uint32) uint32 { return call((*abi.Core).InboxRemove, arg, size) }

//go:wasmexport inbox_await
func inboxAwait(arg, size uint32) uint32 { return call((*abi.Core).InboxAwait, arg, size) }

//go:wasmexport inbox_refresh
func inboxRefresh(arg, size uint32) uint32 { return call((*abi.Core).InboxRefresh, arg, size) }

//go:wasmexport inbox_written
func inboxWritten(arg, size uint32) uint32 { return call((*abi.Core).InboxWritten, arg, size) }

//go:wasmexport inbox_handed
func inboxHanded(arg, size uint32) uint32 { return call((*abi.Core).InboxHanded, arg, size) }

//go:wasmexport inbox_close
func inboxClose(arg, size uint32) uint32 { return call((*abi.Core).InboxClose, arg, size) }
