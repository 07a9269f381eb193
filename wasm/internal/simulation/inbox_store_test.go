package simulation

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

// ledgerSet is coverage as a store or an update gives it: pairs in any order, which may overlap.
type ledgerSet [][2]uint32

// firstLacked returns the first of some ledgers that the set lacks, or zero.
func (set ledgerSet) firstLacked(wanted span) uint32 {
	for ledger := wanted.first; ledger <= wanted.last; {
		i := slices.IndexFunc(set, func(pair [2]uint32) bool { return pair[0] <= ledger && ledger <= pair[1] })
		if i < 0 {
			return ledger
		}
		ledger = set[i][1] + 1
	}
	return 0
}

func (set ledgerSet) includes(other ledgerSet) bool {
	return !slices.ContainsFunc(other, func(pair [2]uint32) bool { return set.firstLacked(span{pair[0], pair[1]}) != 0 })
}

func (set ledgerSet) extent() (all span) {
	for i, pair := range set {
		if i == 0 {
			all.first = pair[0]
		}
		all = span{min(all.first, pair[0]), max(all.last, pair[1])}
	}
	return all
}

// account is one life of a person in the store, from being added to being removed.
type account struct {
	key    string
	person int
	// coverage is by record, and covered is all of it.
	coverage map[string]ledgerSet
	covered  ledgerSet
	// starts are those of the adds that were asked for, and promised those that then succeeded.
	starts, promised []start
	// taken are the addresses that a handler has acknowledged, or that the wallet had before.
	taken map[string]bool
}

// inboxStore is a store's records. It reads them with none of the product's code.
type inboxStore struct {
	records  map[string]string
	accounts map[string]*account
}

func (st *inboxStore) has(key string) bool { return st.records[key] != "" }

func (st *inboxStore) removed(a *account) bool { return st.has("x/" + a.key) }

// accountFor returns the person's first account that is not known to be removed.
func (st *inboxStore) accountFor(person int, known func(key string) bool) *account {
	digest := sha256.Sum256([]byte("stealthscan:inbox:" + people[person].MetaAddress))
	for removals := 0; ; removals++ {
		key := fmt.Sprintf("%x.%d", digest[:16], removals)
		if st.accounts[key] == nil {
			st.accounts[key] = &account{key: key, person: person, coverage: map[string]ledgerSet{}, taken: map[string]bool{}}
		}
		if !known("x/" + key) {
			return st.accounts[key]
		}
	}
}

// hasAnnouncement reports whether an announcement is stored, in any form that a source may give it.
func (st *inboxStore) hasAnnouncement(a *account, e *chainEvent) bool {
	prefix, unverified := "p/"+a.key+"/"+e.address()+"/", devnet.Position{Ledger: e.at.Ledger}.ID()+"u"
	return slices.ContainsFunc([]string{e.at.ID(), e.at.ID() + "e", unverified, unverified + "e"}, func(place string) bool { return st.has(prefix + place) })
}

// eachRecord reads the text that passes between the core and its host. An empty value deletes.
func eachRecord(text string, do func(key, value string)) {
	lines := strings.Split(text, "\n")
	for i := 0; i+1 < len(lines); i += 2 {
		do(lines[i], lines[i+1])
	}
}

// read returns the whole store, in two parts and in no useful order.
func (s *inboxSchedule) read() (parts [2]string) {
	keys := slices.Sorted(maps.Keys(s.store.records))
	s.disk.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	var texts [2]strings.Builder
	for i, key := range keys {
		texts[i%2].WriteString(key + "\n" + s.store.records[key] + "\n")
	}
	return [2]string{texts[0].String(), texts[1].String()}
}

// write changes the store, and judges it.
func (s *inboxSchedule) write(text string) {
	var touched []*account
	eachRecord(text, func(key, value string) {
		if s.store.records[key] = value; value == "" {
			delete(s.store.records, key)
		}
		if key == "inbox" {
			s.require(value != "", "the header was deleted")
			return
		}
		parts := strings.Split(key, "/")
		a := s.store.accounts[parts[1]]
		s.require(a != nil && len(a.starts) > 0, "%s is of nobody who was added", key)
		if !slices.Contains(touched, a) {
			touched = append(touched, a)
		}
		switch kind := parts[0]; {
		case kind == "c" && value == "":
			delete(a.coverage, key)
		case kind == "c":
			a.coverage[key] = decode[struct{ Covered ledgerSet }](s.schedule, value).Covered
			s.judgeMark(decode[report](s.schedule, value), s.latest())
		case value == "":
			s.require(kind != "x" && s.store.removed(a), "%s was deleted", key)
		case kind == "p":
			announcement := decode[shownPayment](s.schedule, value)
			s.require(announcement.StealthAddress == parts[2], "%s holds another address", key)
			s.judgeAnnouncement(a, &announcement)
		case kind == "h":
			s.require(a.taken[parts[2]], "%s is stored as handed over, and never was", parts[2])
		}
	})
	for _, a := range touched {
		if !s.store.removed(a) {
			s.judgeStored(a)
		}
	}
}

// rewriteMarks gives every record of coverage another close time, and the checksum that docs/formats.md describes.
func (s *inboxSchedule) rewriteMarks(ledger uint32, time int64) {
	markAndChecksum := regexp.MustCompile(`"markLedger":.*`)
	for key, value := range s.store.records {
		if strings.HasPrefix(key, "c/") {
			s.require(markAndChecksum.MatchString(value), "%s has no close time", value)
			members := markAndChecksum.ReplaceAllString(value, fmt.Sprintf(`"markLedger":%d,"markTime":%d,`, ledger, time))
			s.store.records[key] = fmt.Sprintf(`%s"checksum":"%016x"}`, members, xxhash.Sum64String(key+"\n"+members))
		}
	}
}

func (s *inboxSchedule) judgeStored(a *account) {
	covered := slices.Concat(slices.Collect(maps.Values(a.coverage))...)
	s.judgeCoverage(a, a.covered, covered)
	a.covered = covered
	for e := range s.paymentsIn(a, covered) {
		if !s.store.hasAnnouncement(a, e) {
			s.fail(fmt.Sprintf("the store covers %v for person %d, but lacks announcement %s of ledger %d", covered, a.person, e.at.ID(), e.at.Ledger))
		}
	}
}
