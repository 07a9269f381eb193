package transfers

import (
	"encoding/binary"
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/transfers/memory"
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/transferformat"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// These begin the keys of a watchlist.
const (
	// announcedKey has an origin, by prefix.
	announcedKey byte = iota
	// standingKey has an address and its standing, by prefix.
	standingKey
	// tallyKey has a tally, by address and asset.
	tallyKey
	// offerKey has a Claimable row, by address and balance.
	offerKey
)

// origin is how a prefix came to be watched.
type origin byte

const (
	unwatched origin = iota
	// inherited means that it was first announced in a ledger that has packs and no transfers.
	inherited
	announced
)

// watchlist is the announced addresses, and what has been published of each.
// It follows from the packs and the published rows, so it can be rebuilt with no source.
type watchlist struct {
	*memory.Store
	log *memory.Log
}

func openWatchlist(dir string, last uint32) (*watchlist, error) {
	const chains = 1 << 20
	store, err := memory.Open(dir, last, chains)
	if err != nil {
		return nil, err
	}
	return &watchlist{Store: store, log: store.Log("watched")}, nil
}

func (w *watchlist) clear() {
	w.Clear()
	w.log = w.Log("watched")
}

func (w *watchlist) originOf(p prefix) origin {
	if value := w.log.Newest(w.KeyOf(announcedKey, p[:])); value != nil {
		return origin(value[0])
	}
	return unwatched
}

// watch returns the prefix's origin until now. Like every change, it counts as of the ledger Through.
func (w *watchlist) watch(p prefix, from origin) (before origin) {
	before = w.originOf(p)
	if before == unwatched {
		w.log.Put(w.KeyOf(announcedKey, p[:]), w.Through, []byte{byte(from)})
	}
	return before
}

// standing is what has been published of an address as a whole.
type standing struct {
	address [32]byte
	// isOpened means that its account's opening was seen.
	isOpened bool
	// reasons has a bit for each reason why it has been marked as partial.
	reasons byte
}

func (s *standing) isPartial(reason transferformat.Reason) bool { return s.reasons&(1<<reason) != 0 }

// standings returns those of the addresses with a prefix that have any.
func (w *watchlist) standings(p prefix) (all []standing) {
	w.log.Each(w.KeyOf(standingKey, p[:]), func(_ uint32, value []byte) (more bool) {
		older := standing{address: [32]byte(value), isOpened: value[32] == 1, reasons: value[33]}
		if !slices.ContainsFunc(all, func(newer standing) bool { return newer.address == older.address }) {
			all = append(all, older)
		}
		return true
	})
	return all
}

func (w *watchlist) standingOf(address *[32]byte) standing {
	for _, s := range w.standings(prefixOf(address)) {
		if s.address == *address {
			return s
		}
	}
	return standing{address: *address}
}

func (w *watchlist) putStanding(s standing) {
	var opened byte
	if s.isOpened {
		opened = 1
	}
	w.log.Put(w.KeyOf(standingKey, s.address[:len(prefix{})]), w.Through, append(s.address[:], opened, s.reasons))
}

// tally counts the transfers that have been published for one address and asset.
type tally struct {
	count uint32
	// last is the newest of them.
	last position
}

// position orders the transfers of one address and asset.
type position struct {
	operation uint64
	kind      transferformat.Kind
}

func positionOf(row *transferformat.Row) position {
	return position{operation: eventid.New(row.Ledger, row.Transaction, row.Operation, 0).Operation, kind: row.Kind}
}

func (p position) isAfter(other position) bool {
	return p.operation > other.operation || p.operation == other.operation && p.kind > other.kind
}

func (w *watchlist) tallyKeyOf(row *transferformat.Row) memory.Key {
	return w.KeyOf(tallyKey, row.Address[:], row.Asset.Code[:], row.Asset.Issuer[:])
}

func (w *watchlist) tallyOf(row *transferformat.Row) tally {
	r := wire.NewReader(w.log.Newest(w.tallyKeyOf(row)))
	return tally{count: r.Uint32(), last: position{operation: r.Uint64(), kind: transferformat.Kind(r.Byte())}}
}

// offerOf returns the row that published the creation of a row's balance.
func (w *watchlist) offerOf(row *transferformat.Row) (offer transferformat.Row, isKnown bool) {
	reader := transferformat.NewReader(w.log.Newest(w.KeyOf(offerKey, row.Address[:], row.Balance[:])))
	isKnown = reader.Next()
	return reader.Row, isKnown
}

// adopt takes in a row that is published. One that is published again changes nothing.
func (w *watchlist) adopt(row *transferformat.Row) {
	switch {
	case row.Kind.IsTransfer():
		if t, at := w.tallyOf(row), positionOf(row); at.isAfter(t.last) {
			value := binary.LittleEndian.AppendUint32(nil, t.count+1)
			value = binary.LittleEndian.AppendUint64(value, at.operation)
			w.log.Put(w.tallyKeyOf(row), w.Through, append(value, byte(at.kind)))
		}
	case row.Kind == transferformat.Claimable:
		if _, isKnown := w.offerOf(row); !isKnown {
			w.log.Put(w.KeyOf(offerKey, row.Address[:], row.Balance[:]), w.Through, new(transferformat.Writer).Append(nil, row))
		}
	case row.Has(transferformat.Opened):
		if s := w.standingOf(&row.Address); !s.isOpened {
			s.isOpened = true
			w.putStanding(s)
		}
	case row.Kind == transferformat.Partial && row.Reason != transferformat.NotRepeated:
		if s := w.standingOf(&row.Address); !s.isPartial(row.Reason) {
			s.reasons |= 1 << row.Reason
			w.putStanding(s)
		}
	}
}
