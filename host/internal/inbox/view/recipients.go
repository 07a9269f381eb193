package view

import (
	"maps"
	"reflect"
	"slices"
)

// Recipients are those that an update has listed. A new ledger extends the coverage of them all at no cost, until they are read.
type Recipients struct {
	// byNumber has nil for a number that is not listed. No recipient in it is ever written to.
	byNumber []*NumberedRecipient
	count    int
	// followedTo has the last ledger of each followed span, by its first.
	followedTo map[uint32]uint32
}

// set reports whether the recipient has changed.
func (rs *Recipients) set(r NumberedRecipient) bool {
	for len(rs.byNumber) <= int(r.Number) {
		rs.byNumber = append(rs.byNumber, nil)
	}
	old := rs.byNumber[r.Number]
	rs.byNumber[r.Number] = &r
	if old == nil {
		rs.count++
		return true
	}
	return !reflect.DeepEqual(rs.extended(old), r.Recipient)
}

func (rs *Recipients) remove(number uint32) {
	if int(number) < len(rs.byNumber) && rs.byNumber[number] != nil {
		rs.byNumber[number] = nil
		rs.count--
	}
}

// follow takes in the followed span, and reports whether that has grown.
func (rs *Recipients) follow(followed [2]uint32) bool {
	if rs.followedTo == nil {
		rs.followedTo = map[uint32]uint32{}
	}
	before, isKnown := rs.followedTo[followed[0]]
	rs.followedTo[followed[0]] = followed[1]
	return isKnown && before != followed[1]
}

func (rs *Recipients) extended(r *NumberedRecipient) Recipient {
	shown := r.Recipient
	if r.Follows != 0 {
		shown.Covered = slices.Clone(shown.Covered)
		shown.Covered[len(shown.Covered)-1][1] = rs.followedTo[r.Follows]
	}
	return shown
}

func (rs *Recipients) clone() *Recipients {
	return &Recipients{byNumber: slices.Clone(rs.byNumber), count: rs.count, followedTo: maps.Clone(rs.followedTo)}
}

// Len counts them.
func (rs *Recipients) Len() int { return rs.count }

// All yields them in the order in which they were added. Neighbours with the same coverage share its memory.
func (rs *Recipients) All(yield func(Recipient) bool) {
	var previous *NumberedRecipient
	var covered [][2]uint32
	for _, r := range rs.byNumber {
		if r == nil {
			continue
		}
		if previous == nil || r.Follows != previous.Follows || !slices.Equal(r.Covered, previous.Covered) {
			covered = rs.extended(r).Covered
		}
		previous = r
		shown := r.Recipient
		shown.Covered = covered
		if !yield(shown) {
			return
		}
	}
}
