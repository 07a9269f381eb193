package packformat

import (
	"strconv"
	"strings"
)

// ParseName is the inverse of Entry.Name. The entry that it returns has only a span and a checksum.
func ParseName(name string) (Entry, bool) {
	parts := strings.Split(strings.TrimSuffix(name, ".pack"), "-")
	if len(parts) != 3 {
		return Entry{}, false
	}
	// A number that does not parse is caught below, since it gives another name.
	from, _ := strconv.ParseUint(parts[0], 10, 32)
	to, _ := strconv.ParseUint(parts[1], 10, 32)
	checksum, _ := strconv.ParseUint(parts[2], 16, 64)
	entry := Entry{From: uint32(from), To: uint32(to), Checksum: checksum}
	return entry, entry.Name() == name
}
