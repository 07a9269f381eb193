package rpc

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

func TestOnlyTheCursorSaysHowFarAReplyGot(t *testing.T) {
	s := newScript(t)
	s.read(2000, 2099).asks("2000-2099 limit 4000").gets(events("2000.1 2050.1", "2099")).yields("page 2000-2099 [2000.1 2050.1]")
	s.read(2100, 2199).gets(events("", "2149")).yields("page 2100-2149 []")
	s.read(2150, 2199).gets(events("", "2149")).yields("retry: the cursor did not advance")
	s.read(2150, 2199).gets(events("", "2160.1")).yields("retry: the cursor did not advance")
	s.read(2150, 2199).gets(events("2150.1 2160.1", "2160.1")).yields("page 2150-2159 [2150.1], draft 2160 [2160.1]")
}

func TestACursorIsNotBelievedPastAListThatMayHaveBeenCut(t *testing.T) {
	withLimit(t, 2).read(2000, 2099).gets(events("2000.1 2001.1", "2099")).yields("page 2000-2000 [2000.1], draft 2001 [2001.1]")

	s, fifty := newScript(t), crowd(2000, 50)
	s.read(2000, 2099).gets(events(fifty, "2099")).yields("draft 2000 [" + fifty + "]")
	s.read(2000, 2099).asks("2000-2099 limit 4000").gets(events(fifty, "2099")).yields("again: ")
	s.read(2000, 2099).asks("after 2000.49 limit 4000").gets(events("2000.50", "9000")).yields("page 2000-2099 [" + fifty + "]")
}

func TestAFullPageGoesOnByLedgerWithNoRepeat(t *testing.T) {
	s := withLimit(t, 3)
	s.read(2000, 2099).gets(events("2000.1 2000.2 2005.1", "2005.1")).yields("page 2000-2004 [2000.1 2000.2], draft 2005 [2005.1]")
	s.read(2005, 2099).asks("2005-2099 limit 3").gets(events("2005.1 2005.2", "2099")).yields("page 2005-2099 [2005.1 2005.2]")
}

// crowded starts with a draft of ledger 2000 that fills a page.
func crowded(t *testing.T) *script {
	s := withLimit(t, 3)
	s.read(2000, 2099).gets(events("2000.1 2000.2 2000.3", "2000.3")).yields("draft 2000 [2000.1 2000.2 2000.3]")
	return s
}

func TestACrowdedLedgerIsADraftUntilItIsWhole(t *testing.T) {
	s := crowded(t)
	s.read(2000, 2099).asks("after 2000.2 limit 3").gets(events("2000.3 2000.4 2000.5", "2000.5")).yields("draft 2000 [" + crowd(2000, 5) + "]")
	s.read(2000, 2099).getsWith(fetch.Ending{Failure: wire.Broken}, events("2000.5 2000.6", "2099")).yields("retry: the request failed")
	got := s.read(2000, 2099).asks("after 2000.4 limit 3").gets(events("2000.5 2000.6 2007.1", "2007.1")).
		yields("page 2000-2006 [" + crowd(2000, 6) + "], draft 2007 [2007.1]")
	if !got.TookDraft {
		t.Error("the planner would discard the parts of the page")
	}
}

func TestWhatACursorBringsPastThePieceIsDropped(t *testing.T) {
	crowded(t).read(2000, 2099).gets(events("2000.3 2099.1 2100.1", "2100.1")).yields("page 2000-2099 [2000.1 2000.2 2000.3 2099.1]")
}

func TestAReplyMustRepeatTheDraftsLastEvent(t *testing.T) {
	s := crowded(t)
	s.read(2000, 2099).gets(events("", "2099")).yields("retry: it skips an event that an earlier page held")
	s.read(2000, 2099).gets(events("2000.4", "2099")).yields("retry: it skips an event that an earlier page held")
	s.read(2000, 2099).gets(events("2000.2 2000.3", "2099")).yields("retry: it holds an event from before the start")
	s.read(2000, 2099).gets(events("2000.3", "2099")).yields("page 2000-2099 [2000.1 2000.2 2000.3]")
}

func TestAPageFilledByItsRepeatRepeatsLess(t *testing.T) {
	s := crowded(t)
	s.read(2000, 2099).asks("after 2000.2 limit 3").gets(events("2000.3", "2000.3")).yields("again: ")
	s.read(2000, 2099).asks("after 2000.3 limit 3").gets(events("2000.4", "2000.4")).yields("draft 2000 [" + crowd(2000, 4) + "]")
}

func TestEveryOtherTryAvoidsTheCursor(t *testing.T) {
	s := withLimit(t, 3)
	s.read(2000, 2099).gets(events("2000.1 2001.1 2001.2", "2001.2")).yields("page 2000-2000 [2000.1], draft 2001 [2001.1 2001.2]")
	s.read(2001, 2099).asks("after 2001.1 limit 3").gets(events("", "2099")).yields("retry: it skips an event that an earlier page held")
	s.try.Failures++
	s.read(2001, 2099).asks("2001-2099 limit 3").gets(events("2001.1 2001.2", "2099")).yields("page 2001-2099 [2001.1 2001.2]")
}

func TestTheDraftOfAnotherKindOfSourceIsReadAfresh(t *testing.T) {
	s := newScript(t)
	s.draft = &source.Draft{Ledger: 2000, Place: "elsewhere"}
	if s.read(2000, 2099).asks("2000-2099 limit 4000").gets(events("2000.1", "2099")).yields("page 2000-2099 [2000.1]").TookDraft {
		t.Error("it took the draft")
	}
}

func TestALedgerCannotGrowWithoutBound(t *testing.T) {
	s := crowded(t)
	s.draft.Place.(*place).bytes = maxLedgerBytes
	s.read(2000, 2099).gets(events("2000.3 2000.4 2000.5", "2000.5")).yields("oversized: ledger 2000 holds over 256 MiB of announcements")
}

func TestEmptyOldestLedgersNeedASecondSighting(t *testing.T) {
	s := newScript(t)
	s.read(1000, 1099).gets(events("1040.1", "1099")).yields("page 1032-1099 [1040.1]")
	s.read(1000, 1031).gets(events("", "1031")).yields("page 1000-1031 []")

	s = newScript(t)
	s.read(1000, 1009).gets(events("", "1009")).yields("ok")
	s.read(1000, 1019).gets(events("", "1019")).yields("ok") // half of these are new
	s.read(1000, 1019).gets(events("", "1019")).yields("page 1000-1019 []")
}

func TestAnEventVouchesForItsLedgerAndLaterOnes(t *testing.T) {
	newScript(t).read(1000, 1099).gets(events("1000.1", "1099")).yields("page 1000-1099 [1000.1]")
	newScript(t).read(1000, 1099).gets(events("1005.1", "1099")).yields("page 1005-1099 [1005.1]")
	withLimit(t, 2).read(1000, 1099).gets(events("1005.1 1005.2", "1005.2")).yields("draft 1005 [1005.1 1005.2]")
}

func TestALedgerTrimmedDuringAReplyIsNeverProved(t *testing.T) {
	for _, second := range []response{outside(1001, latest), events("", "1000").with(usualWindow, window(1001, latest))} {
		s := newScript(t)
		s.read(1000, 1099).gets(events("1001.1", "1099")).yields("page 1001-1099 [1001.1]")
		s.read(1000, 1000).gets(second).yields("missed: ledger 1000 is no longer retained")
		s.wantWindow(1001, latest)
		// Another node behind the URL still has it.
		s.read(1000, 1000).gets(events("1000.1", "1000")).yields("page 1000-1000 [1000.1]")
	}
}

func TestASightingVouchesOnlyForRequestsThatBeginAfterIt(t *testing.T) {
	s := newScript(t)
	first, second := s.read(1000, 1009), s.read(1000, 1009)
	first.gets(events("", "1009")).yields("ok")
	second.gets(events("", "1009")).yields("ok")
	s.read(1000, 1009).gets(events("", "1009")).yields("page 1000-1009 []")
}

func TestTheRestOfADraftAtTheEdgeNeedsASecondSighting(t *testing.T) {
	s := withLimit(t, 1)
	s.read(1000, 1099).gets(events("1000.1", "1000.1")).yields("draft 1000 [1000.1]")
	s.read(1000, 1099).asks("after 1000.1 limit 1").gets(events("1050.1", "1050.1")).yields("ok")
	s.read(1000, 1099).asks("after 1000.1 limit 1").gets(events("1050.1", "1050.1")).yields("page 1000-1049 [1000.1], draft 1050 [1050.1]")
}

func TestOneServersSightingDoesNotVouchForAnother(t *testing.T) {
	s, other := withLimit(t, 1), withLimit(t, 1)
	s.read(1000, 1099).gets(events("1000.1", "1000.1")).yields("draft 1000 [1000.1]")
	s.read(1000, 1099).gets(events("1001.1", "1001.1")).yields("ok")
	other.draft = s.draft
	other.read(1000, 1099).gets(events("1001.1", "1001.1")).yields("ok")
	other.read(1000, 1099).gets(events("1001.1", "1001.1")).yields("page 1000-1000 [1000.1], draft 1001 [1001.1]")
}

func TestAReplyThatContradictsItsRequestProvesNothing(t *testing.T) {
	good := events("2001.1", "2099")
	for _, c := range []struct {
		reply response
		want  string
	}{
		{`"id":7,` + good, "it has another id"},
		{good.with(`"events"`, `"other"`), "it lacks its events, its cursor or its latest ledger"},
		{good.with(`"cursor"`, `"other"`), "it lacks its events, its cursor or its latest ledger"},
		{good.with(`"latestLedger"`, `"other"`), "it lacks its events, its cursor or its latest ledger"},
		{good.with(usualWindow, window(3001, 3000)), "its window of ledgers is impossible"},
		{good.with(usualWindow, window(1, 3_000_000_000)), "its window of ledgers is impossible"},
		{good.with(usualWindow, window(1, 2098)), "its cursor lies beyond the range or the node's latest ledger"},
		{events("2001.1", "2100"), "its cursor lies beyond the range or the node's latest ledger"},
		{events("2001.1", "2000"), "its cursor lies behind its events"},
		{events("1999.1", "2099"), "it holds an event from before the start"},
		{events(crowd(2001, 4), "2099"), "it holds more events than were asked for"},
		{events("2002.1 2001.1", "2099"), "the page's events are out of order"},
		{good.with(devnet.Contract, "COTHER"), "the page holds an event that was not asked for"},
		{good[:len(good)-1], "the reply was cut short"},
	} {
		t.Run(c.want, func(t *testing.T) {
			s := withLimit(t, 3)
			s.read(2000, 2099).gets(c.reply).yields("retry: " + c.want)
			s.wantWindow(0, 0)
		})
	}
}

func TestRefusals(t *testing.T) {
	for reply, want := range map[response]string{
		outside(1000, 1999):                                 "early: ledger 2000 is not there yet: the node's latest is 1999",
		refuses(-32600, "the span is over your plan's"):     "narrow: error -32600",
		refuses(-32602, "ledger range too large"):           "narrow: error -32602",
		refuses(-32001, "request exceeded processing time"): "narrow, too slow: error -32001",
		refuses(-32098, "queue is full"):                    "retry, overloaded: error -32098",
		refuses(-32029, "slow down"):                        "retry, rate limited: error -32029",
		refuses(-32600, "Rate Limit reached"):               "retry, rate limited: error -32600",
		`"error":"Too Many Requests"`:                       "retry, rate limited: error 0",
		refuses(-32603, "database is locked"):               "retry: error -32603",
		refuses(-32602, "bad filter"):                       "refuse: error -32602",
		refuses(-32601, "method not found"):                 "refuse: error -32601",
	} {
		t.Run(want, func(t *testing.T) {
			newScript(t).read(2000, 2099).gets(reply).yields(want)
			newScript(t).read(2000, 2099).getsWith(fetch.Ending{Status: 400}, reply).yields(want) // as a gateway wraps it
		})
	}
	newScript(t).read(2000, 2099).getsWith(fetch.Ending{Status: 400}, events("", "2099")).yields("refuse: HTTP 400")
}

func TestThePageLimitIsLearned(t *testing.T) {
	s := newScript(t)
	s.read(2000, 2099).asks("2000-2099 limit 4000").gets(refuses(-32602, "page size is too big")).yields("again: error -32602")
	s.read(2000, 2099).asks("2000-2099 limit 2000").gets(refuses(-32602, "limit must not exceed 200")).yields("again: error -32602")
	s.read(2000, 2099).asks("2000-2099 limit 200").gets(refuses(-32602, "limit must not exceed 200")).yields("narrow: error -32602")
}

func TestThePageLimitIsReadHoweverItIsWritten(t *testing.T) {
	for said, want := range map[string]string{"limit must not exceed 1,000": "1000", "limit 4000 exceeds maximum 200": "200"} {
		s := newScript(t)
		s.read(2000, 2099).gets(refuses(-32602, said)).yields("again: error -32602")
		s.read(2000, 2099).asks("2000-2099 limit " + want)
	}
}

func TestAReplyWithNoOldestLedgerIsDoubtedByTheKnownOne(t *testing.T) {
	described(t).read(1000, 1009).gets(events("", "1009").with(usualWindow, `"latestLedger":90000`)).yields("ok")
}

func TestAPageThatOutgrowsItsMemoryIsAskedForInSmallerOnes(t *testing.T) {
	s := newScript(t)
	s.read(2000, 2099).gets(eventsWithMetadata(crowd(2000, 140), "2099", maxMetadataBytes/128)).yields("again: ")
	if limit := s.read(2000, 2099).request().Params.Pagination.Limit; limit < 64 || limit >= 128 {
		t.Errorf("the limit is %d, where 128 fill a page", limit)
	}
}

func TestALasting413IsFinal(t *testing.T) {
	s, tooLarge := newScript(t), fetch.Ending{Status: 413}
	for ; s.try.Narrowings < 8; s.try.Narrowings++ {
		s.read(2000, 2000).asks(fmt.Sprint("2000-2000 limit ", 4000>>s.try.Narrowings)).getsBody(tooLarge, "").yields("shrink: HTTP 413")
	}
	s.read(2000, 2000).getsBody(tooLarge, "").yields("refuse: HTTP 413 (too large), even for the least that can be asked")
}

func TestOnlyEventsAreNews(t *testing.T) {
	reader, body := newScript(t).read(2000, 2099).call.Reader, "{"+string(events("2000.1", "2099"))
	head, rest, _ := strings.Cut(body, "[")
	for i, chunk := range []string{head + "[", "    ", rest} {
		if news, more := reader.Write([]byte(chunk)); news != (i == 2) || !more {
			t.Errorf("%q: news %t, more %t", chunk, news, more)
		}
	}
}

func TestContractsGoFiveToAFilter(t *testing.T) {
	s := newScript(t)
	for i := range 10 {
		s.env.Contracts = append(s.env.Contracts, devnet.ContractID(fmt.Sprint(i)))
	}
	params := s.read(2000, 2099).request().Params
	var asked []string
	for _, filter := range params.Filters {
		asked = append(asked, filter.ContractIDs...)
	}
	if err := params.Valid(maxLimit); err != nil || len(params.Filters) != 3 || !slices.Equal(asked, s.env.Contracts) {
		t.Errorf("%v, with %+v", err, params.Filters)
	}
}
