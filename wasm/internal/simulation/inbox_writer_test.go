package simulation

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
)

// mishap is what befalls a write.
type mishap int

const (
	noMishap mishap = iota
	crashBefore
	// crashAfter comes before the other writer hears of the write.
	crashAfter
	failBefore
	// failAfter is a store that commits, and reports a failure all the same.
	failAfter
)

// writer is the host of one inbox, from its opening to its closing or its crash.
type writer struct {
	*process
	wallet *inboxSchedule
	// openedOn is the chain's latest ledger when it opened.
	openedOn uint32

	members map[int]*member // by the number of their key
	summary summary
	tickets map[uint32]func(failure *report)
	issued  uint32
	// removing has the people who are being removed or locked.
	removing map[int]bool
	// outlivedStore means that a backup was put back while it was open, and isDeposed that it has lost its locks and has yet to find out.
	outlivedStore, isDeposed bool
	// knows has the keys of the records that it has read, heard of or stored.
	knows map[string]bool

	// mishap befalls the write after so many more.
	mishap                        mishap
	writesLeft                    int
	writing, handing, writeFailed bool
	closing                       bool
	heardUntil                    int64
	// onBeat waits for the next beat.
	onBeat []func()
}

// member is a person whose key a writer has, as its updates have shown them.
type member struct {
	*account
	number                  int
	covered, gaps           ledgerSet
	follows                 uint32
	coveredSince            time.Time
	gapTimes                [][2]time.Time
	isRescanning, isLocking bool
	payments                map[string]*shownPayment
	// promised are the starts that this writer must know of.
	promised []start
}

// tryOpen starts a writer, unless the store is refused.
func (s *inboxSchedule) tryOpen() (*writer, report) {
	w := &writer{process: s.newProcess(s.agenda), wallet: s, members: map[int]*member{}, tickets: map[uint32]func(*report){}, removing: map[int]bool{}, knows: map[string]bool{}}
	w.openedOn, w.clockError = s.latest(), s.clockError
	w.instantiate(w)
	w.tell("inbox_open", 0, s.settingsJSON())
	for _, part := range s.read() {
		w.read(part)
	}
	_, refusal := w.call("inbox_start", 0, nil)
	if refusal.Code == "" {
		s.writers = append(s.writers, w)
	}
	return w, refusal
}

func (s *inboxSchedule) open() *writer {
	w, refusal := s.tryOpen()
	s.require(refusal.Code == "", "the store was refused: %s", refusal.Message)
	w.note("opens")
	return w
}

func (w *writer) note(format string, args ...any) {
	if w.log != nil {
		w.log("%d ms, writer %d "+format, append([]any{w.now, uint16(w.entropy)}, args...)...)
	}
}

func (w *writer) learn(records string) {
	eachRecord(records, func(key, value string) { w.knows[key] = w.knows[key] || value != "" })
}

func (w *writer) read(records string) {
	w.learn(records)
	w.tell("inbox_read", 0, []byte(records))
}

// inTurn runs a merge after those that came before it.
func (w *writer) inTurn(do func()) {
	w.heardUntil = max(w.heardUntil, w.now+pick[int64](w.wallet.disk, 0, 0, 5, 300))
	w.after(w.heardUntil-w.now, do)
}

func (w *writer) reread(then func()) {
	for _, part := range w.wallet.read() {
		w.inTurn(func() { w.read(part) })
	}
	w.inTurn(func() {
		w.tell("inbox_read", 1, nil)
		then()
	})
}

func (w *writer) hear(records string) {
	// A page that is frozen may never hear of a write.
	if w.isFrozen() && oneIn(w.wallet.disk, 2) {
		return
	}
	w.inTurn(func() {
		if w.learn(records); w.tell("inbox_hear", 0, []byte(records)) == "reread" {
			w.reread(func() {})
		}
	})
}

func (w *writer) member(person int) *member {
	for _, m := range w.members {
		if m.person == person {
			return m
		}
	}
	return nil
}

func (w *writer) account(person int) *account {
	return w.wallet.store.accountFor(person, func(key string) bool { return w.knows[key] })
}

// usable reports whether it takes requests.
func (w *writer) usable() bool { return !w.gone && !w.closing && !w.writeFailed }

func (w *writer) isFrozen() bool { return w.now < w.frozenUntil }

// ask makes a request that a ticket answers.
func (w *writer) ask(export string, input []byte, settled func(failure *report)) (refusal report) {
	w.issued++
	if _, refusal = w.call(export, w.issued, input); refusal.Code == "" {
		w.tickets[w.issued] = settled
	}
	return refusal
}

func (w *writer) add(person int, from start) *member {
	w.note("adds person %d from %+v", person, from)
	m := w.member(person)
	if w.removing[person] || m != nil && m.account != w.account(person) {
		return nil // a host waits until the removal is shown
	}
	digits, _, _ := strings.Cut(w.tell("add_keys", 0, encodeKeys(people[person])), " ")
	number, _ := strconv.Atoi(digits)
	if m == nil {
		m = &member{account: w.account(person), number: number, payments: map[string]*shownPayment{}}
		w.members[number] = m
	}
	from.first = len(m.starts) == 0
	m.starts = append(m.starts, from)
	request := w.wallet.addition(m.account, from)
	request["recipients"], request["passive"] = []any{map[string]int{"number": number}}, w.wallet.company == locking
	input, _ := json.Marshal(request)
	refusal := w.ask("inbox_add", input, func(failure *report) {
		if w.requireNo(failure); failure == nil {
			w.promise(m, from)
		}
	})
	w.require(refusal.Code == "", "an add was refused: %s", refusal.Message)
	w.wallet.grantLocks()
	return m
}

func (w *writer) remove(person int) {
	w.note("removes person %d", person)
	a := w.account(person)
	if m := w.member(person); w.removing[person] || m != nil && m.account != a {
		return
	}
	known := w.knows["r/"+a.key] || w.member(person) != nil
	w.removing[person] = true
	refusal := w.ask("inbox_remove", []byte(people[person].MetaAddress), func(failure *report) {
		w.requireNo(failure)
		w.require(failure != nil || !known || (w.wallet.store.removed(a) || w.outlivedStore) && w.member(person) == nil, "a removal succeeded, and is not stored and shown")
		delete(w.removing, person)
	})
	w.require(refusal.Code == "", "a removal was refused: %s", refusal.Message)
}

func (w *writer) promise(m *member, from start) {
	m.promised = append(m.promised, from)
	if !w.outlivedStore {
		m.account.promised = append(m.account.promised, from)
	}
}

// rescan waits until that is stored, since a writer that had not heard of it would make promises in vain.
func (w *writer) rescan(person int, from start) {
	w.note("rescans person %d from %+v", person, from)
	m := w.member(person)
	if m == nil || w.removing[person] || len(w.tickets) > 0 || len(w.wallet.writers) > 1 {
		return
	}
	from.scanned = span{}
	m.starts, m.wasRescanned, m.isRescanning = append(m.starts, from), true, true
	known, kept := m.promised, m.account.promised
	m.promised, m.account.promised = nil, nil
	request := w.wallet.addition(m.account, from)
	request["recipients"] = []any{map[string]string{"metaAddress": people[person].MetaAddress}}
	input, _ := json.Marshal(request)
	refusal := w.ask("inbox_rescan", input, func(failure *report) {
		if w.requireNo(failure); failure != nil {
			return
		}
		if m.isRescanning = false; !from.isDefault() {
			w.promise(m, from)
			return
		}
		// The store keeps another writer's start, though this one may not have heard of it.
		m.promised = append(m.promised, known...)
		if !w.outlivedStore {
			m.account.promised = append(m.account.promised, kept...)
		}
	})
	w.require(refusal.Code == "", "a rescan was refused: %s", refusal.Message)
	w.wallet.within(patience, "the rescan's start", func() bool { return w.gone || len(w.tickets) == 0 })
}

func (w *writer) lock(person int) {
	w.note("locks person %d", person)
	m := w.member(person)
	if m == nil || w.removing[person] {
		return
	}
	w.removing[person], m.isLocking = true, true
	w.ask("inbox_lock", []byte(people[person].MetaAddress), func(failure *report) {
		w.requireNo(failure)
		w.require(failure != nil || w.member(person) == nil, "a lock succeeded, and the key is still in use")
		delete(w.removing, person)
	})
}

// freeze stops a writer for a while. Another may take its locks, which it finds out a moment after it runs again.
func (w *writer) freeze(ms int64) {
	w.note("freezes")
	s := w.wallet
	w.frozenUntil = s.now + ms
	steps := s.agenda.steps
	s.agenda.steps = nil
	for _, each := range slices.Backward(steps) {
		if each.of == w.process {
			each.at = max(each.at, w.frozenUntil)
		}
		s.agenda.insert(each)
	}
	if s.company != locking {
		return
	}
	w.isDeposed = true
	w.after(ms+s.disk.Int64N(50), func() {
		numbers, _ := json.Marshal(slices.Sorted(maps.Keys(w.members)))
		w.tell("inbox_lead", 0, numbers)
		w.isDeposed = false
		s.grantLocks()
	})
	for person, held := range s.locks {
		if held.writer == w {
			s.locks[person] = lock{}
		}
	}
	s.grantLocks()
}

// wait is a caller's wait for the inbox to be synced.
type wait struct {
	over    bool
	failure *report
}

func (w *writer) await() *wait {
	w.note("awaits")
	outcome, tip, promises := &wait{}, w.wallet.surelySeen(w.wallet.latest()), map[*member][]start{}
	adds, indexed := map[*member]int{}, w.wallet.indexedUpTo(tip)
	for _, m := range w.members {
		promises[m], adds[m] = m.promised, len(m.starts)
	}
	w.ask("inbox_await", nil, func(failure *report) {
		if *outcome = (wait{true, failure}); failure != nil {
			return
		}
		for m, promised := range promises {
			if w.members[m.number] == m && len(m.starts) == adds[m] { // a later add may have brought a gap
				w.judgeWhole(m, promised, tip)
				w.judgeListsAreRead(m, indexed)
			}
		}
	})
	return outcome
}

func (w *writer) close() {
	w.note("closes")
	w.closing = true
	w.tell("inbox_close", 0, nil)
}

func (w *writer) end() {
	w.note("ends")
	s := w.wallet
	w.gone, s.writers = true, slices.DeleteFunc(s.writers, func(other *writer) bool { return other == w })
	s.grantLocks()
}

func (w *writer) SetTimer(ms uint32) {
	if !w.wallet.keepsTime {
		w.process.SetTimer(ms)
	}
}

// beat stands in for the timer of a host that keeps time.
func (w *writer) beat() {
	for range 3 {
		w.tell("tick", 0, nil)
	}
	due := w.onBeat
	w.onBeat = nil
	for _, do := range due {
		do()
	}
	w.after(100, w.beat)
}

// aside is after, for what happens only because something has matched.
func (w *writer) aside(delay int64, do func()) {
	if w.wallet.keepsTime {
		w.onBeat = append(w.onBeat, do)
	} else {
		w.after(delay, do)
	}
}

func (w *writer) RunJob(id uint32, data []byte) {
	asked, _ := job.Parse(data)
	for range asked.Records {
		for number := asked.First; number < asked.End; number++ {
			if m := w.members[number]; m != nil {
				w.wallet.tested[m.person]++
			}
		}
	}
	w.finishJob(id, asked, func(key *[32]byte) int {
		if m := w.member(int(key[0])); m != nil {
			return m.number
		}
		return -1
	})
}

func (w *writer) Deliver(kind uint32, data []byte) {
	text := string(data)
	w.note("gets a delivery of kind %d: %s", kind, text)
	w.judgeSecrecy(text)
	switch kind {
	case wire.Write:
		w.require(!w.writing && !w.writeFailed, "a write began beside another, or after one failed")
		w.writing = true
		w.aside(w.wallet.writeTime(), func() { w.write(text) })
	case wire.Update:
		w.after(0, func() { w.update(decode[update](w.schedule, text)) })
	case wire.Handover:
		p := decode[shownPayment](w.schedule, text)
		w.handOver(w.judgeHandover(&p), p.StealthAddress)
	case wire.TransferHandover:
		t := decode[shownTransfer](w.schedule, text)
		w.handOver(w.judgeTransferHandover(&t), t.ID)
	case wire.Done:
		w.after(0, func() {
			w.require(w.closing && len(w.tickets)+len(w.flying) == 0, "the inbox ended unasked, or left tickets or requests open")
			w.judgeClosed()
			w.end()
		})
	}
}

func (w *writer) write(records string) {
	var befalls mishap
	if w.writesLeft--; w.writesLeft == -1 {
		befalls = w.mishap
	}
	if befalls != crashBefore && befalls != failBefore {
		w.note("has written")
		w.wallet.write(records)
		w.learn(records)
	}
	switch w.writing = false; befalls {
	case crashBefore, crashAfter:
		w.end()
	case failBefore, failAfter:
		w.writeFailed = true
		w.tell("inbox_written", 1, []byte("the disk is full"))
	default:
		for _, other := range w.wallet.writers {
			if other != w && w.wallet.company >= hearing {
				other.hear(records)
			}
		}
		w.tell("inbox_written", 0, nil)
	}
}

func (w *writer) update(u update) {
	for _, number := range u.Removed {
		m := w.members[number]
		w.require(m != nil && (m.isLocking || w.wallet.store.removed(m.account) || w.outlivedStore), "a removal is shown, and is not stored")
		delete(w.members, number)
		w.tell("drop_key", uint32(number), nil)
	}
	w.judgeUpdate(&u)
	for _, settled := range u.Settled {
		w.require(w.tickets[settled.Ticket] != nil, "ticket %d is not open", settled.Ticket)
		w.tickets[settled.Ticket](settled.Error)
		delete(w.tickets, settled.Ticket)
	}
	w.wallet.grantLocks()
}

func (w *writer) handOver(m *member, item string) {
	s := w.wallet
	w.handing = true
	w.aside(pick[int64](s.consumer, 0, 20, 20, 2000), func() {
		var failure []byte
		if w.handing = false; s.consumer.Float64() < s.handlerFaultRate {
			failure = []byte("the handler is down")
		} else {
			m.taken[item] = true
		}
		if !w.closing {
			w.tell("inbox_handed", 0, failure)
		}
	})
}

// lock lets one writer fetch for a person.
type lock struct {
	*writer
	*member
}

func (l lock) held() bool {
	return l.writer != nil && !l.gone && !l.isDeposed && l.summary.State != "failed" && l.members[l.number] == l.member
}

// grantLocks gives each free lock to a writer that wants it. One that takes over reads the store first.
func (s *inboxSchedule) grantLocks() {
	for person := range s.locks {
		for _, w := range s.writers {
			claim := lock{w, w.member(person)}
			if s.company != locking || s.locks[person].held() || claim.member == nil || !claim.held() {
				continue
			}
			s.locks[person] = claim
			w.reread(func() {
				if s.locks[person] != claim {
					return
				}
				w.note("leads person %d", person)
				w.tell("inbox_lead", 1, []byte("["+strconv.Itoa(claim.number)+"]"))
			})
		}
	}
}
