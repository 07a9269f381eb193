//go:build wasip1

// Bench is the module that js/bench/kernels times: the kernels and the matcher, with nothing around them.
package main

import (
	"unsafe"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
	"github.com/stealthscan/stealthscan/wasm/internal/matching/matcher"
	"github.com/stealthscan/stealthscan/wasm/internal/protocol/stealth"
)

const maxRecords, maxRecipients = 10_000, 100

var (
	records    [maxRecords]job.Record
	output     [maxRecords * 32]byte
	keys       [maxRecipients]matcher.Key
	loaded     *matcher.Matcher
	hits       []job.Hit
	tagBatch   kernel.TagBatch
	work       = new(kernel.Workspace)
	candidates = new([256]kernel.Candidate)
)

func main() {}

//go:wasmexport records
func recordsAddress() unsafe.Pointer { return unsafe.Pointer(&records) }

//go:wasmexport output
func outputAddress() unsafe.Pointer { return unsafe.Pointer(&output) }

//go:wasmexport use_scalar_ladder
func useScalarLadder() { kernel.UseScalarLadder() }

// makeKeys gives recipient i the viewing seed i, 0, 0, … and the spending seed i, 1, 0, …
//
//go:wasmexport make_keys
func makeKeys(count int32) {
	for i := range keys[:count] {
		viewing, spending := [32]byte{byte(i)}, [32]byte{byte(i), 1}
		address := stealth.MetaAddress{Spending: stealth.PublicKey(&spending), Viewing: stealth.PublicKey(&viewing)}
		keys[i] = matcher.Key{Address: address, ViewingSeed: viewing}
	}
	loaded = matcher.New(keys[:count])
}

// plant makes a record a payment to recipient 0: with the legacy tag under scheme 1, and otherwise the public tag.
//
//go:wasmexport plant
func plant(index int32) {
	record := &records[index]
	payment, err := stealth.Send(keys[0].Address, &record.R)
	if err != nil {
		panic(err)
	}
	record.R, record.Address, record.Tag = payment.R, [8]byte(payment.Key[:]), payment.PublicTag
	if record.Scheme == 1 {
		record.Tag = payment.LegacyTag
	}
}

//go:wasmexport public_tags
func publicTags(count int32) {
	var key kernel.TagKey
	key.Set(&keys[0].Address.Viewing)
	for i := int32(0); i < count; i += kernel.TagBatchSize {
		tagBatch.Load(records[i:min(i+kernel.TagBatchSize, count)])
		copy(output[i:], tagBatch.Tags(&key))
	}
}

//go:wasmexport shared_secrets
func sharedSecrets(count int32) {
	batch, scalar := candidates[:count], stealth.SeedScalar(&keys[0].ViewingSeed)
	for i := range batch {
		batch[i].Scalar, batch[i].Peer = scalar, records[i].R
	}
	work.SharedSecrets(batch)
	for i := range batch {
		copy(output[32*i:], batch[i].Secret[:])
	}
}

// addOffsets takes each R as an offset from recipient 0's spending key.
//
//go:wasmexport add_offsets
func addOffsets(count int32) {
	var origin kernel.Point
	spending, _ := kernel.DecodePoint(&keys[0].Address.Spending)
	origin.Set(spending)
	batch := candidates[:count]
	for i := range batch {
		batch[i].Origin, batch[i].Offset = &origin, records[i].R
	}
	work.AddOffsets(batch)
	for i := range batch {
		copy(output[32*i:], batch[i].Key[:])
	}
}

//go:wasmexport run
func run(count, recipients int32) int32 {
	hits = loaded.Run(job.Job{Tags: job.Auto, End: int(recipients), Records: records[:count]}, hits[:0])
	return int32(len(hits))
}
