package event

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/small/shape"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// The fast path. Once readEvent has read an event, its text becomes a template:
// what gave it its meaning is fixed, and its values may vary within what would
// parse the same way. An event that fits a template needs no parsing. Any other
// goes to readEvent, so the two always agree.

const (
	maxTemplates    = 48
	maxTemplateSize = 4096
	idLength        = 30
)

// template is a shape, and where the values lie in it.
type template struct {
	shape shape.Shape

	// In the text.
	idAt, ledgerEnd, txHashAt, closedAtAt int
	ledgerMask                            uint64 // its digits, in the word that ends at ledgerEnd
	// In what the shape decodes.
	keyAt, rAt, metadataAt, callerAt, bucketAt int
	metadataSize, callerSize                   int

	scheme   uint32
	contract uint8
	flags    Flags
}

// Templates are what a scan's readers have learned of its servers' events. The zero value has none.
type Templates struct {
	list    []*template // the more useful first
	decoded []byte
	// credit limits learning when events are too varied for it to pay.
	credit int
}

// find returns a template that data starts with, whose values are then in t.decoded.
func (t *Templates) find(data []byte) *template {
	for i, candidate := range t.list {
		if end := candidate.shape.Len(); end < len(data) && data[end-1] == '}' && candidate.shape.Fit(data, t.decoded) {
			if i > 0 {
				t.list[i-1], t.list[i] = candidate, t.list[i-1]
			}
			return candidate
		}
	}
	return nil
}

// learn makes a template of an event that was read into f and a, from its comma on.
// Parts holds the decoded third topic and value, which a points into.
func (t *Templates) learn(item []byte, f *fields, a *announcement, parts [2][]byte, contract uint8) {
	const costOfLearning = 16
	if t.credit++; t.credit < -maxTemplates*costOfLearning || !canLearn(item, f, a) {
		return
	}
	t.credit = min(t.credit, 0) - costOfLearning
	if t.decoded == nil {
		t.decoded = make([]byte, maxTemplateSize)
	}
	if len(t.list) < maxTemplates {
		t.list = append(t.list, new(template))
	}
	// With no escapes, each field is a slice of the item, and its capacity tells where.
	learned, at := t.list[len(t.list)-1], func(field []byte) int { return cap(item) - cap(field) }
	s := &learned.shape
	*learned = template{
		shape: *s, idAt: at(f.id), txHashAt: at(f.txHash), closedAtAt: at(f.closedAt),
		ledgerEnd: at(f.ledgerText) + len(f.ledgerText), ledgerMask: math.MaxUint64 << (64 - 8*len(f.ledgerText)),
		metadataSize: len(a.metadata), callerSize: len(a.caller), scheme: a.scheme, contract: contract, flags: a.flags,
	}
	s.Reset(item)
	s.Allow(at(f.id), 19, '0', '9')
	s.Allow(at(f.id)+20, 10, '0', '9')
	for _, field := range [...][]byte{f.txHash, f.closedAt} {
		s.Allow(at(field), len(field), '"'+1, '~')
	}
	allowLike(s, at(f.ledgerText), f.ledgerText)
	for _, value := range f.others[:f.otherCount] {
		allowLike(s, at(value), value)
	}

	decodedAt := [2]int{s.Decode(at(f.topics[2]), f.topics[2], parts[0]), s.Decode(at(f.value), f.value, parts[1])}
	free := func(part int, field []byte, fixed int) int {
		offset := decodedAt[part] + cap(parts[part]) - cap(field)
		s.Free(offset+fixed, len(field)-fixed)
		return offset
	}
	learned.rAt, learned.metadataAt = free(1, a.r, 0), free(1, a.metadata, 0)
	if a.flags&layout2 != 0 {
		learned.keyAt, learned.bucketAt = free(1, a.key, 0), free(0, parts[0][4:], 0)
	} else {
		const arm = 4
		learned.keyAt, learned.callerAt = free(0, a.key, 0), free(1, a.caller, arm)
	}
}

func canLearn(item []byte, f *fields, a *announcement) bool {
	_, plainLedger := text.ParseUint(f.ledgerText)
	if len(item) > maxTemplateSize || item[0] != ',' || len(f.id) != idLength || f.id[19] != '-' || f.ledger == 0 || !plainLedger || len(f.ledgerText) > 8 ||
		len(f.txHash) != 64 || len(f.closedAt) != text.TimeLength || a.flags&layout2 == 0 && a.caller == nil {
		return false
	}
	return !slices.ContainsFunc(item, func(c byte) bool { return c == '\\' || c > '~' })
}

// allowLike lets a value that nothing reads be any other string or whole number of its length.
func allowLike(s *shape.Shape, at int, value []byte) {
	if _, isNumber := text.ParseUint(value); isNumber {
		s.Allow(at, len(value), '0', '9')
		if len(value) > 1 {
			s.Allow(at, 1, '1', '9')
		}
	} else if value[0] == '"' {
		s.Allow(at+1, len(value)-2, '"'+1, '~')
	}
}

// readLikeEarlier reads events for as long as they fit a template, and returns what is left.
func (r *Reader) readLikeEarlier(data []byte) []byte {
	for {
		t := r.templates.find(data)
		if t == nil {
			return data
		}
		id, ok := t.id(data)
		if !ok || !r.Reply.Last.Before(id) {
			return data
		}
		rest := data[t.shape.Len():]
		if r.note(id); r.filter.Wants(id) && r.batch.Admit(t.scheme, t.flags) {
			r.batch.addLike(t, id, data, r.templates.decoded)
			rest = r.readRun(t, rest)
		}
		data = rest
	}
}

func word(data []byte) uint64 { return binary.LittleEndian.Uint64(data) }

// eightDigits reads ASCII digits, joining neighbours in pairs, fours and then eights. A zero byte counts as 0.
func eightDigits(digits uint64) uint64 {
	digits = digits & 0x0f0f0f0f0f0f0f0f * (10<<8 + 1) >> 8
	digits = digits & 0x00ff00ff00ff00ff * (100<<16 + 1) >> 16
	return digits & 0x0000ffff0000ffff * (10000<<32 + 1) >> 32
}

// id reads the event's id, and reports whether readEvent would accept it.
func (t *template) id(data []byte) (eventid.ID, bool) {
	digits := (*[idLength]byte)(data[t.idAt:])
	operation := eightDigits(word(digits[:])<<40)*1e16 + eightDigits(word(digits[3:]))*1e8 + eightDigits(word(digits[11:]))
	index := eightDigits(word(digits[20:])<<48)*1e8 + eightDigits(word(digits[22:]))
	ledger := eightDigits(word(data[t.ledgerEnd-8:]) & t.ledgerMask)
	id := eventid.ID{Operation: operation, Index: uint32(index)}
	return id, ledger == uint64(id.Ledger()) && ledger != 0 && index < math.MaxUint32
}

// addLike is add for an event that fits a template. It writes in place, and every field.
func (b *Batch) addLike(t *template, id eventid.ID, data, decoded []byte) {
	n, callerSize := len(b.details), 0
	if b.Keep == KeepAll {
		callerSize = t.callerSize
	}
	if n == cap(b.details) || len(b.extra)+t.metadataSize+callerSize > cap(b.extra) {
		b.makeRoom(t.metadataSize + callerSize)
	}
	record, place := b.Extend()
	b.details = b.details[:n+1]
	d := &b.details[n]
	place.Operation, place.Index, place.Contract, place.Flags = id.Operation, id.Index, t.contract, t.flags

	shape.Copy32(&record.R, (*[32]byte)(decoded[t.rAt:]))
	shape.Copy32(&d.key, (*[32]byte)(decoded[t.keyAt:]))
	binary.LittleEndian.PutUint64(record.Address[:], word(d.key[:]))
	record.Scheme, record.Tag = byte(t.scheme), 0
	txHash := (*[64]byte)(data[t.txHashAt:])
	shape.Copy32((*[32]byte)(d.txHash[:]), (*[32]byte)(txHash[:]))
	shape.Copy32((*[32]byte)(d.txHash[32:]), (*[32]byte)(txHash[32:]))
	closedAt := (*[text.TimeLength]byte)(data[t.closedAtAt:])
	binary.LittleEndian.PutUint64(d.closedAt[0:], word(closedAt[0:]))
	binary.LittleEndian.PutUint64(d.closedAt[8:], word(closedAt[8:]))
	binary.LittleEndian.PutUint64(d.closedAt[12:], word(closedAt[12:]))

	d.scheme, d.bucket, d.extraAt, d.metadataSize, d.callerSize = t.scheme, 0, uint32(len(b.extra)), uint32(t.metadataSize), uint32(callerSize)
	if t.metadataSize > 0 {
		record.Tag = decoded[t.metadataAt]
		b.extra = append(b.extra, record.Tag)
	}
	if t.metadataSize > 1 {
		b.extra = append(b.extra, decoded[t.metadataAt+1:][:t.metadataSize-1]...)
	}
	if callerSize > 0 {
		b.extra = append(b.extra, decoded[t.callerAt:][:callerSize]...)
	}
	if b.Keep == KeepAll && t.flags&layout2 != 0 {
		d.bucket = binary.BigEndian.Uint32(decoded[t.bucketAt:])
	}
}
