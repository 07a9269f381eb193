package host

import (
	"encoding/binary"
	"encoding/hex"
	"strconv"

	"github.com/stealthscan/stealthscan/internal/eventid"
)

var tagNumbers = map[Tags]uint32{"": 0, TagsAuto: 0, TagsPublic: 1, TagsLegacy: 2, TagsIgnore: 3}

// batch is some of the caller's own announcements, on their way through match_list.
type batch struct {
	announcements []Announcement
	done          chan struct{}

	hits                     []hit
	malformed, unknownScheme int64
}

type hit struct{ index, recipient uint32 }

// encode appends the input of match_list. See docs/interface.md.
func (b *batch) encode(list []byte) []byte {
	const tagged, untagged = 1, 2
	for i := range b.announcements {
		a := &b.announcements[i]
		var item [124]byte
		if len(a.EphemeralPubKey) == 32 && len(a.StealthAddress) == 56 {
			item[0], item[1] = byte(min(a.SchemeID, 255)), untagged
			if len(a.Metadata) > 0 {
				item[1] = tagged
				hex.Encode(item[2:], a.Metadata[:1])
			}
			hex.Encode(item[4:], a.EphemeralPubKey)
			copy(item[68:], a.StealthAddress)
		}
		list = append(list, item[:]...)
	}
	return list
}

func (b *batch) decode(reply []byte) {
	const hitSize = 40
	word := binary.LittleEndian.Uint32
	b.malformed, b.unknownScheme = int64(word(reply)), int64(word(reply[4:]))
	for hits := reply[8:]; len(hits) > 0; hits = hits[hitSize:] {
		b.hits = append(b.hits, hit{word(hits), word(hits[4:])})
	}
}

// reported remembers the matches of the latest transaction, which may announce a payment twice.
type reported struct {
	transaction string
	payments    map[[2]string]bool
}

func (r *reported) repeats(match *Match) bool {
	transaction := match.TxHash
	if id, ok := eventid.Parse(match.ID); ok {
		transaction = strconv.FormatUint(id.Transaction(), 10)
	}
	if transaction == "" {
		return false
	}
	if transaction != r.transaction {
		r.transaction, r.payments = transaction, map[[2]string]bool{}
	}
	payment := [2]string{match.MetaAddress, match.StealthAddress}
	repeated := r.payments[payment]
	r.payments[payment] = true
	return repeated
}
