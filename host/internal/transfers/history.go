package transfers

import (
	"fmt"
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/transfers/memory"
	"github.com/stealthscan/stealthscan/internal/transferformat"
)

const (
	// Week is for how many ledgers funding is remembered, and Hour how many a new index reads before its start.
	Week = transferformat.Week
	Hour = transferformat.Hour
	day  = 24 * Hour
)

// prefix is what a pack keeps of an address.
type prefix [8]byte

func prefixOf(address *[32]byte) prefix { return prefix(address[:]) }

// These begin the keys of a history.
const (
	byPrefix byte = iota
	byAddress
)

// history remembers what happened to addresses that may yet be announced. A fresh address comes to hold money
// only by its account being opened, or by a claimable balance, so it keeps the rows of new accounts and of balances.
//
// It depends on the chain alone. Its ledgers have no gap.
type history struct {
	*memory.Store
	// days are from the oldest on. Each is dropped whole once it has expired.
	days []historyDay
	// young has the new accounts that the current ledger has touched.
	young   map[[32]byte]bool
	encoded []byte
}

type historyDay struct {
	number uint32
	// openings has each new account's address, by prefix.
	openings *memory.Log
	// rows has those of balances by prefix, and the others by address.
	rows *memory.Log
}

func openHistory(dir string, last uint32) (*history, error) {
	const chains = 1 << 16
	store, err := memory.Open(dir, last, chains)
	if err != nil {
		return nil, err
	}
	h := &history{Store: store, young: map[[32]byte]bool{}}
	for number := h.From / day; h.From != 0 && number <= h.Through/day; number++ {
		h.addDay(number)
	}
	return h, nil
}

func logNames(number uint32) (openings, rows string) {
	return fmt.Sprint("openings-", number), fmt.Sprint("rows-", number)
}

func (h *history) addDay(number uint32) {
	openings, rows := logNames(number)
	h.days = append(h.days, historyDay{number: number, openings: h.Log(openings), rows: h.Log(rows)})
}

// firstBefore returns the first ledger of those that it has right before one, which is that one itself if it has none.
func (h *history) firstBefore(ledger uint32) uint32 {
	if h.From == 0 || h.Through+1 != ledger {
		return ledger
	}
	return h.From
}

// beginLedger must come before a ledger's rows are noted. After a gap, it forgets all that came before.
func (h *history) beginLedger(ledger uint32) {
	if h.firstBefore(ledger) == ledger {
		h.Clear()
		h.days = nil
		h.From = ledger
	}
	h.Through = ledger
	clear(h.young)
	if len(h.days) == 0 || h.days[len(h.days)-1].number != ledger/day {
		h.addDay(ledger / day)
	}
	// An hour to spare lets a run that was killed go back to its last published ledger.
	for (h.days[0].number+1)*day+Week+Hour <= ledger {
		openings, rows := logNames(h.days[0].number)
		h.Drop(openings)
		h.Drop(rows)
		h.days = h.days[1:]
		h.From = h.days[0].number * day
	}
}

// note takes in a row of the current ledger. An account's holding comes before its other rows.
func (h *history) note(row *transferformat.Row) {
	today := &h.days[len(h.days)-1]
	prefixKey := func() memory.Key { return h.KeyOf(byPrefix, row.Address[:len(prefix{})]) }
	if row.Has(transferformat.Opened) {
		today.openings.Put(prefixKey(), row.Ledger, row.Address[:])
	}
	if row.Kind.IsHolding() && h.hasOpening(prefixKey()) {
		h.young[row.Address] = true
	}
	var key memory.Key
	switch {
	case isOfBalance(row):
		key = prefixKey()
	case h.young[row.Address]:
		key = h.KeyOf(byAddress, row.Address[:])
	default:
		return
	}
	h.encoded = new(transferformat.Writer).Append(h.encoded[:0], row)
	today.rows.Put(key, row.Ledger, h.encoded)
}

// isOfBalance reports whether a digest's row is about a claimable balance. Any other is of an address that has a holding in that digest.
func isOfBalance(row *transferformat.Row) bool { return row.Balance != [32]byte{} }

func (h *history) hasOpening(key memory.Key) bool {
	for i := range h.days {
		if openings := h.days[i].openings; openings.MayHave(key) && openings.Newest(key) != nil {
			return true
		}
	}
	return false
}

// hasRows reports whether rowsOf would find any.
func (h *history) hasRows(p prefix, from uint32) bool {
	_, isCut := h.rowsOf(p, from, 0)
	return isCut
}

// rowsOf returns the rows of the addresses that have a prefix, from a ledger on, in no order. An account has rows only
// if it was opened since that ledger. If there are more than most, it returns that many of the newer ones, and isCut.
func (h *history) rowsOf(p prefix, from uint32, most int) (rows []transferformat.Row, isCut bool) {
	collect := func(key memory.Key, from uint32) {
		for _, d := range slices.Backward(h.days) {
			d.rows.Each(key, func(ledger uint32, value []byte) (more bool) {
				isCut = isCut || ledger >= from && len(rows) == most
				if reader := transferformat.NewReader(value); ledger >= from && !isCut && reader.Next() {
					rows = append(rows, reader.Row)
				}
				return ledger >= from && !isCut
			})
		}
	}
	key := h.KeyOf(byPrefix, p[:])
	for _, opening := range h.openings(key, from) {
		collect(h.KeyOf(byAddress, opening.address[:]), opening.ledger)
	}
	collect(key, from)
	return rows, isCut
}

type opening struct {
	address [32]byte
	ledger  uint32
}

// openings returns each account's first since a ledger. An account may be merged, and opened again.
func (h *history) openings(key memory.Key, from uint32) (found []opening) {
	for _, d := range slices.Backward(h.days) {
		d.openings.Each(key, func(ledger uint32, address []byte) (more bool) {
			if ledger >= from {
				found = slices.DeleteFunc(found, func(later opening) bool { return later.address == [32]byte(address) })
				found = append(found, opening{address: [32]byte(address), ledger: ledger})
			}
			return ledger >= from
		})
	}
	return found
}
