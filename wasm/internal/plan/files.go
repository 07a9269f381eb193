package plan

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/json"
	"github.com/stealthscan/stealthscan/wasm/internal/pack"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

// This file plans for the sources that are files: packs and the lake.

// maxObjectBytes bounds the announcements of one lake object, which cannot be asked for in parts.
const maxObjectBytes = 256 << 20

// askPack requests the pack that holds a range. A range with no announcement needs none.
func (p *Planner) askPack(s *source, r *ledgerRange) {
	entry, _ := s.manifest.Find(r.first())
	if entry.Announcements == 0 {
		skipped := int64(r.last - r.after.Complete())
		p.prove(&Page{After: r.after, Batch: &event.Batch{}, Skipped: skipped}, r, event.EndOf(r.last))
		return
	}
	request := &request{source: s, ledgers: r, entry: entry, body: p.newBuffer(entry.Bytes), maxBytes: entry.Bytes}
	p.start(request, Get, []byte(entry.Name()))
}

func (p *Planner) takePack(r *request) trouble {
	r.page.Batch = p.pool.Get(p.config.Keep)
	occupied, err := r.source.manifest.Read(r.body, r.entry, p.filter(r.ledgers), r.page.Batch)
	if err != nil {
		return trouble{damaged, "pack " + r.entry.Name() + " is damaged: " + err.Error()}
	}
	r.page.Skipped = int64(r.ledgers.last-r.ledgers.after.Complete()) - int64(occupied)
	p.takeFile(r)
	return trouble{}
}

func (p *Planner) takeManifest(r *request) trouble {
	s := r.source
	manifest, err := pack.ParseManifest(r.body)
	if err != nil {
		return trouble{damaged, "cannot use " + pack.ManifestName + ": " + err.Error()}
	}
	for _, contract := range p.config.Contracts {
		if !slices.Contains(manifest.Contracts, contract) {
			p.abort(fault.New(fault.InvalidArgument, s.Label+" holds no packs for contract "+contract+". Use packs that were indexed for it"))
			return trouble{}
		}
	}
	if s.manifest != nil && !slices.Equal(manifest.Contracts, s.manifest.Contracts) {
		return trouble{refuse, "its contracts changed during the scan. Scan again"}
	}
	if !p.noteNetwork(s, manifest.Network) {
		return trouble{}
	}
	for _, mark := range manifest.Times {
		if !p.noteMark(mark) {
			return trouble{}
		}
	}
	if s.manifest = manifest; len(manifest.Entries) > 0 {
		s.oldest.Ledger, s.latest.Ledger = manifest.Entries[0].From, manifest.Entries[len(manifest.Entries)-1].To
	}
	p.described(r)
	return trouble{}
}

// lakeCall is a request to the host's lake reader. See docs/architecture.md.
func lakeCall(operation string, ledger uint32, time int64) []byte {
	var call json.Object
	call.String("call", operation)
	call.IntIfSet("ledger", int64(ledger))
	call.IntIfSet("time", time)
	return call.Close()
}

func (p *Planner) askObject(s *source, r *ledgerRange) {
	p.start(&request{source: s, ledgers: r, maxBytes: maxObjectBytes}, LakeCall, lakeCall("read", r.first(), 0))
}

func (p *Planner) takeObject(r *request) trouble {
	r.page.Batch = &event.Batch{}
	if len(r.body) > event.ObjectHeaderSize {
		r.page.Batch = p.pool.Get(p.config.Keep)
	}
	undecoded, ok := event.ReadObject(r.body, p.filter(r.ledgers), r.page.Batch)
	if !ok {
		return trouble{damaged, "the host's account of the object is malformed"}
	}
	for i, place := range r.page.Batch.Places {
		// A pack needs a ledger for each announcement. In the last, no scan that starts inside the object can miss it.
		if place.Operation == 0 && p.config.Indexing {
			r.page.Batch.Places[i].Operation = uint64(r.ledgers.last) << 32
		}
	}
	if r.page.Batch.Len() > 0 && !p.noteMark(r.page.Batch.Mark(0)) {
		return trouble{}
	}
	if undecoded != 0 {
		p.warnUndecoded(undecoded)
	}
	p.takeFile(r)
	return trouble{}
}

// warnUndecoded names the first few such ledgers. After a protocol upgrade, all are.
func (p *Planner) warnUndecoded(ledger uint32) {
	const named = 5
	p.undecoded++
	if p.undecoded <= named {
		p.driver.Warn("ledger " + text.Int(ledger) + " could not be decoded, so its bytes were searched, and its matches are unverified. A newer stealthscan may read it")
	} else if p.undecoded == named+1 {
		p.driver.Warn("more ledgers could not be decoded, and are not named")
	}
}

func (p *Planner) takeFile(r *request) {
	p.succeed(r)
	p.prove(r.page, r.ledgers, event.EndOf(r.ledgers.last))
}
