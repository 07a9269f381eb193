package inbox

import (
	"cmp"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
)

// importedMatch is a match from an earlier scan, which a wallet brings along with its checkpoint.
type importedMatch struct {
	id, closedAt, txHash string
	ledger               uint32
	contract             string
	scheme               uint32
	stealthAddress       string
	ephemeralKey         string
	metadata             string
	hasMetadata          bool
	unverified           bool
	metaAddress          string
	// recipient is the number of the key that has that meta-address, once the match has been checked.
	recipient int
}

func readImportedMatch(j *json.Reader) (m importedMatch) {
	for name := range j.Members() {
		switch string(name) {
		case "id":
			m.id = j.Text()
		case "ledger":
			m.ledger = j.Uint32()
		case "ledgerClosedAt":
			m.closedAt = j.Text()
		case "txHash":
			m.txHash = j.Text()
		case "contractId":
			m.contract = j.Text()
		case "schemeId":
			m.scheme = j.Uint32()
		case "stealthAddress":
			m.stealthAddress = j.Text()
		case "ephemeralPubKey":
			m.ephemeralKey = j.Text()
		case "metadata":
			m.hasMetadata = j.Peek() == '"'
			m.metadata = j.Text()
		case "metaAddress":
			m.metaAddress = j.Text()
		case "unverified":
			m.unverified = j.Bool()
		default:
			j.Skip()
		}
	}
	return m
}

func isHex(digits string, size int) bool {
	return text.DecodeHex(make([]byte, size), []byte(digits)) && len(digits) == 2*size
}

// flaw says what keeps the match from being a payment that can be shown and spent, if anything does.
func (m *importedMatch) flaw() string {
	id, hasID := eventid.Parse(m.id)
	_, hasAddress := text.DecodeStrkey(text.Account, []byte(m.stealthAddress))
	_, hasContract := text.DecodeStrkey(text.Contract, []byte(m.contract))
	switch {
	case !hasAddress || !isHex(m.ephemeralKey, 32):
		return "it lacks a sound stealthAddress or ephemeralPubKey"
	case !m.unverified && (!hasID || id.Ledger() != m.ledger || m.ledger == 0) || m.ledger > eventid.MaxLedger:
		return "it lacks an id, or the ledger of its id"
	case !hasContract || m.scheme != 1 && m.scheme != 2:
		return "it lacks a sound contractId or schemeId"
	case !isHex(m.metadata, len(m.metadata)/2) || m.txHash != "" && !isHex(m.txHash, 32):
		return "its metadata or txHash is not hex"
	}
	return ""
}

// isOwnedBy is for a match with no flaw.
func (m *importedMatch) isOwnedBy(keys Keys, number int) bool {
	var ephemeralKey [32]byte
	text.DecodeHex(ephemeralKey[:], []byte(m.ephemeralKey))
	stealthKey, _ := text.DecodeStrkey(text.Account, []byte(m.stealthAddress))
	return keys.Owns(number, ephemeralKey, stealthKey)
}

// announcement estimates a time that the match lacks from a known close time.
func (m *importedMatch) announcement(known event.Mark) book.Announcement {
	a := book.Announcement{ID: eventid.New(cmp.Or(m.ledger, known.Ledger), 0, 0, 0), Unverified: m.unverified}
	var out json.Object
	if !m.unverified {
		a.ID, _ = eventid.Parse(m.id)
		out.Bytes("id", a.ID.Append(nil))
	}
	out.Int("ledger", int64(a.ID.Ledger()))
	closedAt, exact := text.ParseTime([]byte(m.closedAt))
	if exact {
		out.String("ledgerClosedAt", text.Time(closedAt))
	} else {
		closedAt = dates.Extrapolate(known, a.ID.Ledger())
	}
	out.StringIfSet("txHash", m.txHash)
	out.String("contractId", m.contract)
	out.Int("schemeId", int64(m.scheme))
	out.String("stealthAddress", m.stealthAddress)
	out.String("ephemeralPubKey", m.ephemeralKey)
	if m.hasMetadata {
		out.String("metadata", m.metadata)
	}
	if m.unverified {
		out.Bool("unverified", true)
	}
	return timed(a, out.Close(), closedAt, !exact)
}

// timed completes an announcement with a match's JSON and a time.
func timed(a book.Announcement, match []byte, time int64, estimated bool) book.Announcement {
	a.Estimated = estimated
	ending := `"`
	if estimated {
		ending = `","timeIsEstimate":true`
	}
	a.Members = string(match[:len(match)-1]) + `,"time":"` + text.Time(time) + ending
	return a
}
