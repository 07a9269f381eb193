package event

import (
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// ListItemSize is the size of one of the caller's own announcements. See docs/interface.md.
const ListItemSize = 124

const (
	listTagged   = 1
	listUntagged = 2

	listTagAt     = 2
	listRAt       = 4
	listAddressAt = 68
)

// ReadList adds the caller's own announcements. A Place's Index is the item's index in the list.
// It reads only the start of each address: ListPays checks the whole.
func ReadList(list []byte, batch *Batch) {
	for i := range len(list) / ListItemSize {
		item := list[i*ListItemSize:][:ListItemSize]
		record, place := job.Record{Scheme: item[0]}, Place{Index: uint32(i)}
		var tag [1]byte
		var address [10]byte
		if item[1] == listUntagged {
			place.Flags = Untagged
		} else if item[1] != listTagged || !text.DecodeHex(tag[:], item[listTagAt:listRAt]) {
			batch.reject()
			continue
		}
		if !text.DecodeHex(record.R[:], item[listRAt:listAddressAt]) ||
			!text.DecodeBase32(address[:], item[listAddressAt:]) || address[0] != text.Account {
			batch.reject()
		} else if batch.Admit(uint32(record.Scheme), place.Flags) {
			record.Tag, record.Address = tag[0], [8]byte(address[1:])
			batch.Records, batch.Places = append(batch.Records, record), append(batch.Places, place)
		}
	}
}

// ListPays reports whether item i of a list names this stealth key.
func ListPays(list []byte, i int, key *[32]byte) bool {
	announced, ok := text.DecodeStrkey(text.Account, list[i*ListItemSize+listAddressAt:][:text.StrkeyLength])
	return ok && announced == *key
}
