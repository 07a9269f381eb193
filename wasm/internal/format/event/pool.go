package event

// Pool reuses batches, so that a scan allocates none once it is under way. The zero value is empty.
type Pool struct {
	free []*Batch
	// footprint is the sum of the free batches' footprints.
	footprint int
}

// Get returns an empty batch.
func (p *Pool) Get(keep Keep) *Batch {
	if len(p.free) == 0 {
		return &Batch{Keep: keep, pooled: true}
	}
	batch := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	p.footprint -= batch.Footprint()
	batch.Reset(keep)
	return batch
}

// Put takes back a batch that nothing uses any more, if it came from Get.
func (p *Pool) Put(batch *Batch) {
	const maxFootprint = 24 << 20
	if size := batch.Footprint(); batch.pooled && p.footprint+size <= maxFootprint {
		p.free = append(p.free, batch)
		p.footprint = p.footprint + size
	}
}
