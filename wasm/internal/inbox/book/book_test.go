package book

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
)

var scope = Scope{Contracts: "contracts", Tags: "auto"}

// store holds each record whole, by its key.
type store map[string]string

func (s store) apply(changes []byte) {
	for pair := range slices.Chunk(slices.Collect(strings.Lines(string(changes))), 2) {
		if s[pair[0]] = pair[0] + pair[1]; pair[1] == "\n" {
			delete(s, pair[0])
		}
	}
}

func (s store) records() []string { return slices.Sorted(maps.Values(s)) }

func (s store) save(b *Book, accounts ...*Account) []byte {
	write := b.StartWrite()
	for _, a := range accounts {
		for _, p := range a.Payments {
			p.Save(&write)
		}
		b.SaveCoverage(a, &write)
	}
	s.apply(write)
	return write
}

func open(writer byte, records ...string) *Book {
	b := New(scope, [8]byte{writer})
	for _, record := range records {
		b.Merge([]byte(record), Listener{})
	}
	b.FinishReading(Listener{})
	return b
}

func enrolled(b *Book, metaAddress string) *Account {
	a := b.Find(metaAddress)
	b.Enrol(a, metaAddress, "")
	return a
}

func announcement(ledger uint32, unverified, estimated bool) Announcement {
	a := Announcement{ID: eventid.New(ledger, 0, 0, 0), Unverified: unverified, Estimated: estimated}
	a.Members = `{"place":"` + a.place() + `"`
	return a
}

// everything has a record of each kind, and every member that one can have.
func everything() (store, *Account) {
	s, b := store{}, open(1)
	b.Network, b.Mark = "network", event.Mark{Ledger: 900, Time: 9000}
	b.Remove(enrolled(b, "bob"))
	a := b.Find("alice")
	b.Enrol(a, "alice", "a \"name\"\n")
	a.Coverage = Coverage{
		Start: Start{Ledger: 100, Earliest: true, Time: 1000, Placed: 1000}, Reach: 90, Imported: event.Mark{Ledger: 200, Time: 2000},
		Covered: span.Set{{From: 90, To: 200}, {From: 500, To: 900}}, Gaps: span.Set{{From: 201, To: 499}},
	}
	b.Import(a, "GKEPT", announcement(150, false, true))
	a.Announce("GPAID", announcement(600, true, false))
	a.Announce("GPAID", announcement(700, false, false)).Observe(Funds{Open, 800, []Balance{{"native", "12.5000000"}, {"USDC:GISSUER", "0.0000001"}}, "assets"})
	s.save(b, a)
	return s, a
}

// Never edit the sample.
func TestTheSampleOfVersion1OpensWholeInAnyOrder(t *testing.T) {
	sample, err := os.ReadFile("testdata/v1.records")
	if err != nil {
		t.Fatal(err)
	}
	s, r := store{}, rand.New(rand.NewPCG(1, 2))
	s.apply(sample)
	_, want := everything()
	for range 50 {
		records := slices.Repeat(s.records(), 2)
		r.Shuffle(len(records), reflect.Swapper(records))
		b := open(2, records...)
		if err := b.Problem(true); err != nil || b.Network != "network" || b.Mark.Time != 9000 || !strings.HasSuffix(b.Find("bob").key, ".1") {
			t.Fatalf("%v in %+v", err, b)
		}
		got := b.Find("alice")
		if !reflect.DeepEqual(got.Coverage, want.Coverage) || got.Name != want.Name || got.Unhanded != 1 || len(got.Payments) != len(want.Payments) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		for _, p := range want.Payments {
			if read := got.payment(p.Address); !bytes.Equal(read.AppendJSON(nil, 0), p.AppendJSON(nil, 0)) || !reflect.DeepEqual(read.Funds, p.Funds) {
				t.Fatalf("got %+v, want %+v", read, p)
			}
		}
	}
}

func TestAnyChangedByteIsNoticed(t *testing.T) {
	s, _ := everything()
	whole := strings.Join(s.records(), "")
	for i := range len(whole) {
		if changed := whole[:i] + string(whole[i]^1) + whole[i+1:]; open(2, changed).Problem(true) == nil {
			t.Fatalf("a change went unnoticed at the end of %q", changed[:i+1])
		}
	}
}

func TestALostRecordIsNoticedIfPaymentsDependOnIt(t *testing.T) {
	s, _ := everything()
	for i, lost := range s.records() {
		needed := slices.ContainsFunc([]string{headerKey, recipientKey, paymentKey}, func(kind string) bool { return strings.HasPrefix(lost, kind) })
		if err := open(2, slices.Delete(s.records(), i, i+1)...).Problem(true); (err != nil) != needed {
			t.Errorf("without %q: %v", lost, err)
		}
	}
}

func TestCoverageWaitsForItsPayments(t *testing.T) {
	s, first := store{}, open(1)
	a := enrolled(first, "alice")
	second := open(2, string(s.save(first, a)))
	a.Announce("G", announcement(5, false, false))
	missed := s.save(first, a)
	a.Covered = span.Set{{From: 1, To: 10}}
	if reread := second.Merge(s.save(first, a), Listener{}); !reread || len(second.Find("alice").Covered) != 0 {
		t.Fatalf("reread is %t, with %v covered", reread, second.Find("alice").Covered)
	}
	if reread := second.Merge(missed, Listener{}); reread || !slices.Equal(second.Find("alice").Covered, a.Covered) {
		t.Fatalf("reread is %t, with %v covered", reread, second.Find("alice").Covered)
	}
}

func TestCoverageWaitsThoughAsManyOtherAnnouncementsAreKnown(t *testing.T) {
	s, first, second := store{}, open(1), open(2)
	theirs, ours := enrolled(first, "alice"), enrolled(second, "alice")
	theirs.Announce("GTHEIRS", announcement(5, false, false))
	ours.Announce("GOURS", announcement(50, false, false))
	s.save(first, theirs)
	s.save(second, ours)
	theirs.Covered = span.Set{{From: 1, To: 10}}
	if reread := second.Merge(s.save(first, theirs), Listener{}); !reread || len(ours.Covered) != 0 {
		t.Fatalf("reread is %t, with %v covered", reread, ours.Covered)
	}
	second.Merge([]byte(strings.Join(s.records(), "")), Listener{})
	if second.FinishReading(Listener{}); len(ours.Payments) != 2 || !slices.Equal(ours.Covered, theirs.Covered) {
		t.Fatalf("%d payments, with %v covered", len(ours.Payments), ours.Covered)
	}
}

func TestWritersThatDoNotHearEachOtherLoseNoCoverageAndUndoNoRemoval(t *testing.T) {
	s, first, second := store{}, open(1), open(2)
	for i, b := range []*Book{first, second} {
		a := enrolled(b, "alice")
		a.Covered = span.Set{{From: uint32(1 + 10*i), To: uint32(10 + 10*i)}}
		s.save(b, a)
	}
	if got := open(3, s.records()...).Find("alice").Covered; !slices.Equal(got, span.Set{{From: 1, To: 20}}) {
		t.Fatalf("%v is covered", got)
	}
	first.Remove(first.Find("alice"))
	s.save(first)
	second.Find("alice").Announce("G", announcement(5, false, false))
	s.save(second, second.Find("alice"))
	third := open(3, s.records()...)
	if s.save(third); len(s) != 2 || len(third.Find("alice").Payments) != 0 {
		t.Fatalf("more than the header and the removal is left: %q", s.records())
	}
}

func TestAPaymentIsItsBestAnnouncement(t *testing.T) {
	worstFirst := []Announcement{announcement(2, true, false), announcement(1, true, false), announcement(9, false, false), announcement(5, false, true), announcement(5, false, false)}
	var rising, falling Account
	for i, next := range worstFirst {
		if p := rising.Announce("G", next); p.best != next {
			t.Errorf("%+v does not replace %+v", next, p.best)
		}
		falling.Announce("G", worstFirst[len(worstFirst)-1-i])
	}
	got := string(falling.Payments[0].AppendJSON(nil, 7))
	want := `{"place":"0000000021474836480-0000000000","announcements":["0000000021474836480-0000000000","0000000038654705664-0000000000"],"recipient":7}`
	if got != want || rising.Announce("G", worstFirst[0]) != nil || rising.Unhanded != 1 {
		t.Errorf("got %s, with %d unhanded", got, rising.Unhanded)
	}
}
