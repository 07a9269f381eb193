package host

import (
	"encoding/json"
	"errors"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/stellar/go-stellar-sdk/strkey"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
)

// saveInterval is the most work that a kill can undo.
const saveInterval = 2 * time.Second

// pass writes one gap's announcements to the folder, as their ledgers become complete.
type pass struct {
	*indexer
	// rows are the announcements from ledger next on. All up to ledger complete have come.
	rows           []packdir.Row
	next, complete uint32
	// room is how many rows would fill a pack.
	room     int
	savedAt  time.Time
	failed   bool
	progress Progress
}

func newPass(x *indexer, from uint32) *pass {
	return &pass{indexer: x, next: from, complete: from - 1, room: x.folder.Room(from), savedAt: time.Now()}
}

func (p *pass) takeAnnouncement(data []byte) error {
	var a Announcement
	if err := json.Unmarshal(data, &a); err != nil {
		return coreError(err)
	}
	if a.Ledger <= p.complete {
		return coreError(errors.New("an announcement came with no ledger, or out of order"))
	}
	if a.Ledger-1 > p.complete || len(p.rows) == 0 {
		if !a.LedgerClosedAt.IsZero() {
			p.times.add(packdir.Mark{Ledger: a.Ledger, Time: a.LedgerClosedAt.Unix()})
		}
		if p.complete = a.Ledger - 1; len(p.rows) >= p.room {
			if err := p.save(); err != nil {
				return err
			}
		}
	}
	if row, ok := rowOf(&a); ok {
		row.Contract = p.contractNumber(a.ContractID)
		p.rows = append(p.rows, row)
	}
	return nil
}

// rowOf reports false for an announcement that no scan could match.
func rowOf(a *Announcement) (packdir.Row, bool) {
	key, err := strkey.Decode(strkey.VersionByteAccountID, a.StealthAddress)
	if err != nil || a.SchemeID != 1 && a.SchemeID != 2 {
		return packdir.Row{}, false
	}
	row := packdir.Row{
		Ledger: a.Ledger, EphemeralKey: [32]byte(a.EphemeralPubKey), Address: [8]byte(key), Scheme2: a.SchemeID == 2,
		TagOnly: len(a.Metadata) == 1, Untagged: len(a.Metadata) == 0, Unverified: a.Unverified,
	}
	if !row.Untagged {
		row.Tag = a.Metadata[0]
	}
	// The core wrote the id. An unverified announcement has none, and gets zeros.
	place, index, _ := strings.Cut(a.ID, "-")
	operation, _ := strconv.ParseUint(place, 10, 64)
	event, _ := strconv.ParseUint(index, 10, 32)
	row.Transaction, row.Operation, row.Index = uint32(operation)>>12, uint32(operation)&(1<<12-1), uint32(event)
	return row, true
}

func (p *pass) takeProgress(now *indexProgress) error {
	p.progress, p.complete = now.Progress, max(p.complete, now.CompleteLedger)
	if now.Following && now.CompleteLedger >= now.ToLedger || time.Since(p.savedAt) >= saveInterval {
		if err := p.save(); err != nil {
			return err
		}
	}
	p.report(p.sum(p.progress))
	return nil
}

// save publishes the ledgers that have become complete.
func (p *pass) save() error {
	if p.failed || p.complete < p.next {
		return nil
	}
	count := sort.Search(len(p.rows), func(i int) bool { return p.rows[i].Ledger > p.complete })
	err := p.folder.AddTimes(p.times.take(p.complete))
	if err == nil {
		err = p.folder.Put(packdir.Range{From: p.next, To: p.complete}, p.rows[:count])
	}
	if err == nil {
		err = p.folder.Commit()
	}
	p.rows, p.next = p.rows[:copy(p.rows, p.rows[count:])], p.complete+1
	p.room, p.savedAt, p.failed = p.folder.Room(p.next), time.Now(), err != nil
	return err
}
