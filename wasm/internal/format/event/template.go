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

	// An event's id is the digits of its operation, a dash, and the digits of its index.
	operationDigits = 19
	indexDigits     = 10
	indexAt         = operationDigits + 1
	idLength        = indexAt + indexDigits

	// A string that may vary has bytes in this range, which leaves out the quote. No shape accepts a backslash.
	lowestInString  = '"' + 1
	highestInString = '~'
)

// template is a shape, and where the values lie in it. A generated kernel relies on its layout.
type template struct {
	shape shape.Shape

	// These are offsets in the event's text.
	idAt, ledgerEnd, txHashAt, closedAtAt int
	// ledgerMask selects the ledger's digits from the eight bytes that end at ledgerEnd.
	ledgerMask uint64
	// These are offsets in what the shape decodes. Only layout 1 has a caller, and only layout 2 a bucket.
	keyAt, rAt, metadataAt, callerAt, bucketAt int

	// The rest is the same for every event that fits.
	metadataSize, callerSize int
	scheme                   uint32
	contract                 uint8
	flags                    Flags
}

// Templates are what a scan's readers have learned of its servers' events. The zero value has none.
type Templates struct {
	// list has at most maxTemplates. A template moves up a place each time it fits, and a full list replaces its last.
	list []*template
	// decoded is what the last template to fit has decoded.
	decoded []byte
	// credit limits learning when events are too varied for it to pay.
	// Each event that fits no template earns one, and learning a template costs several.
	credit int
}

// find returns a template that data starts with, whose values are then in t.decoded.
func (t *Templates) find(data []byte) *template {
	for i, candidate := range t.list {
		// The closing brace rules out most templates of the wrong length, at little cost.
		end := candidate.shape.Len()
		if end < len(data) && data[end-1] == '}' && candidate.shape.Fit(data, t.decoded) {
			if i > 0 {
				t.list[i-1], t.list[i] = candidate, t.list[i-1]
			}
			return candidate
		}
	}
	return nil
}

// learn makes a template of an event that was read into f and a. Item is its text, from the comma before it.
func (t *Templates) learn(item []byte, f *fields, a *announcement, parts eventXDR, contract uint8) {
	const (
		costOfLearning = 16
		leastCredit    = -maxTemplates * costOfLearning
	)
	t.credit++
	if t.credit < leastCredit || !canLearn(item, f, a) {
		return
	}
	t.credit = min(t.credit, 0) - costOfLearning
	if t.decoded == nil {
		t.decoded = make([]byte, maxTemplateSize)
	}
	if len(t.list) < maxTemplates {
		t.list = append(t.list, new(template))
	}
	learned := t.list[len(t.list)-1]
	*learned = template{
		shape:        learned.shape, // for its memory
		metadataSize: len(a.metadata),
		callerSize:   len(a.caller),
		scheme:       a.scheme,
		contract:     contract,
		flags:        a.flags,
	}
	learned.learnText(item, f)
	learned.learnXDR(item, f, a, parts)
}

// offsetIn returns where part begins in whole, of which it must be a slice. Their capacities end at the same byte.
func offsetIn(whole, part []byte) int { return cap(whole) - cap(part) }

// learnText fixes the event's text, and then lets the values outside its base64 vary.
func (t *template) learnText(item []byte, f *fields) {
	ledgerAt := offsetIn(item, f.ledgerText)
	t.ledgerEnd = ledgerAt + len(f.ledgerText)
	t.ledgerMask = math.MaxUint64 << (64 - 8*len(f.ledgerText))
	t.idAt = offsetIn(item, f.id)
	t.txHashAt = offsetIn(item, f.txHash)
	t.closedAtAt = offsetIn(item, f.closedAt)

	s := &t.shape
	s.Reset(item)
	s.Allow(t.idAt, operationDigits, '0', '9')
	s.Allow(t.idAt+indexAt, indexDigits, '0', '9')
	s.Allow(t.txHashAt, len(f.txHash), lowestInString, highestInString)
	s.Allow(t.closedAtAt, len(f.closedAt), lowestInString, highestInString)
	allowLike(s, ledgerAt, f.ledgerText)
	for _, value := range f.others[:f.otherCount] {
		allowLike(s, offsetIn(item, value), value)
	}
}

// learnXDR has the shape decode the third topic and the value. Their types and sizes stay fixed, and their contents may vary.
func (t *template) learnXDR(item []byte, f *fields, a *announcement, parts eventXDR) {
	s := &t.shape
	topicAt := s.Decode(offsetIn(item, f.topics[2]), f.topics[2], parts.thirdTopic)
	valueAt := s.Decode(offsetIn(item, f.value), f.value, parts.value)

	t.rAt = valueAt + offsetIn(parts.value, a.r)
	s.Free(t.rAt, len(a.r))
	t.metadataAt = valueAt + offsetIn(parts.value, a.metadata)
	s.Free(t.metadataAt, len(a.metadata))
	if a.flags&layout2 != 0 {
		t.keyAt = valueAt + offsetIn(parts.value, a.key)
		t.bucketAt = topicAt + wordSize // after its type
		s.Free(t.bucketAt, wordSize)
	} else {
		t.keyAt = topicAt + offsetIn(parts.thirdTopic, a.key)
		t.callerAt = valueAt + offsetIn(parts.value, a.caller)
		s.Free(t.callerAt+wordSize, len(a.caller)-wordSize) // its arm stays fixed, since that gives its size
	}
	s.Free(t.keyAt, len(a.key))
}

// canLearn reports whether an event has the usual form, which template.id and addLike take for granted.
func canLearn(item []byte, f *fields, a *announcement) bool {
	_, ledgerIsDigits := text.ParseUint(f.ledgerText)
	usualItem := len(item) <= maxTemplateSize && item[0] == ','
	usualID := len(f.id) == idLength && f.id[operationDigits] == '-'
	usualLedger := f.ledger != 0 && ledgerIsDigits && len(f.ledgerText) <= 8 // it is read as one word
	usualDetails := len(f.txHash) == 64 && len(f.closedAt) == text.TimeLength
	knownCaller := a.flags&layout2 != 0 || a.caller != nil
	if !usualItem || !usualID || !usualLedger || !usualDetails || !knownCaller {
		return false
	}
	// A shape is ASCII. And only without escapes is each field a slice of the item.
	return !slices.ContainsFunc(item, func(c byte) bool { return c == '\\' || c > '~' })
}

// allowLike lets a value that nothing reads be any other string or whole number of its length.
func allowLike(s *shape.Shape, at int, value []byte) {
	if _, isNumber := text.ParseUint(value); isNumber {
		s.Allow(at, len(value), '0', '9')
		if len(value) > 1 {
			s.Allow(at, 1, '1', '9') // JSON has no leading zeros
		}
	} else if value[0] == '"' {
		s.Allow(at+1, len(value)-2, lowestInString, highestInString)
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
		r.note(id)
		if r.filter.Wants(id) && r.batch.Admit(t.scheme, t.flags) {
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
	// The operation is read as 3, 8 and 8 digits, and the index as 2 and 8. A shift drops the digits past a short group.
	operation := eightDigits(word(digits[:])<<40)*1e16 + eightDigits(word(digits[3:]))*1e8 + eightDigits(word(digits[11:]))
	index := eightDigits(word(digits[indexAt:])<<48)*1e8 + eightDigits(word(digits[indexAt+2:]))
	ledger := eightDigits(word(data[t.ledgerEnd-8:]) & t.ledgerMask)
	id := eventid.ID{Operation: operation, Index: uint32(index)}
	return id, ledger == uint64(id.Ledger()) && ledger != 0 && index < math.MaxUint32
}

// addLike is add for an event that fits a template, and that the batch has admitted.
// It writes into memory that an earlier announcement may have used, so it sets every field.
func (b *Batch) addLike(t *template, id eventid.ID, data, decoded []byte) {
	n := len(b.details)
	callerSize := 0
	if b.Keep == KeepAll {
		callerSize = t.callerSize
	}
	if n == cap(b.details) || len(b.extra)+t.metadataSize+callerSize > cap(b.extra) {
		b.makeRoom(t.metadataSize + callerSize)
	}
	record, place := b.Extend()
	b.details = b.details[:n+1]
	d := &b.details[n]
	place.Operation = id.Operation
	place.Index = id.Index
	place.Contract = t.contract
	place.Flags = t.flags

	// Arrays are copied by words, because in the module a large assignment is a slow call.
	shape.Copy32(&record.R, (*[32]byte)(decoded[t.rAt:]))
	shape.Copy32(&d.key, (*[32]byte)(decoded[t.keyAt:]))
	binary.LittleEndian.PutUint64(record.Address[:], word(d.key[:]))
	record.Scheme = byte(t.scheme)
	record.Tag = 0
	txHash := (*[64]byte)(data[t.txHashAt:])
	shape.Copy32((*[32]byte)(d.txHash[:]), (*[32]byte)(txHash[:]))
	shape.Copy32((*[32]byte)(d.txHash[32:]), (*[32]byte)(txHash[32:]))
	closedAt := (*[text.TimeLength]byte)(data[t.closedAtAt:])
	binary.LittleEndian.PutUint64(d.closedAt[0:], word(closedAt[0:]))
	binary.LittleEndian.PutUint64(d.closedAt[8:], word(closedAt[8:]))
	binary.LittleEndian.PutUint64(d.closedAt[12:], word(closedAt[12:]))

	d.scheme = t.scheme
	d.bucket = 0
	d.extraAt = uint32(len(b.extra))
	d.metadataSize = uint32(t.metadataSize)
	d.callerSize = uint32(callerSize)
	// Most metadata is the tag alone, and appending one byte needs no call either.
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
