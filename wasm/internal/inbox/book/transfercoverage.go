package book

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/spanjson"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
)

// TransferCoverage is how much of an index of transfers has been read, for an account or for the group.
//
// A row can be picked out only once its address is known. So this says, for each ledger whose announcements
// are covered, how far the index has been read since. It names ledgers and never payments, so it is the same whatever matched.
// No method changes a slice that it holds.
type TransferCoverage struct {
	// Stages have no announcement in common.
	Stages []Stage
	// Gaps are ledgers that were due, and that the index lacked. Every payment from before a gap may have lost a transfer in it.
	Gaps span.Set
	// Unsure are ledgers whose payments may have been funded before the index remembered anything.
	Unsure span.Set
}

// Stage says that for each payment that was announced in some ledgers, the index has been read from that announcement up to a ledger.
type Stage struct {
	Announced Spans
	Through   uint32
	// Follows marks the group's frontier, which passes over no ledger, and the members' stages that have reached that.
	// Those go on with the frontier whatever their own Through says, so a new ledger changes one record however many they are.
	Follows bool
}

// Reading is some ledgers of an index, whose rows have been taken for every payment that is known.
type Reading struct {
	Ledgers span.Span
	Kind    ReadingKind
	// Unsure are all the ledgers of which the index is unsure.
	Unsure span.Set
}

// ReadingKind is whether an index had some ledgers.
type ReadingKind uint8

const (
	// Held means that it had them.
	Held ReadingKind = iota
	// BeforeIndex means that it begins after them. That is no gap, unless another index has been read up to there.
	BeforeIndex
	// InGap means that it has earlier and later ones.
	InGap
)

// Unread returns those of some covered ledgers whose payments no stage has.
func (c *TransferCoverage) Unread(covered Spans) Spans {
	for _, stage := range c.Stages {
		covered = covered.Minus(stage.Announced)
	}
	return covered
}

// Frontier returns the ledger that the following stages have reached, or zero if there is none.
func (c *TransferCoverage) Frontier() uint32 {
	for _, stage := range c.Stages {
		if stage.Follows {
			return stage.Through
		}
	}
	return 0
}

// Advance takes in a reading, given the ledgers whose announcements are covered. It reports whether that gained anything.
// The stages that the reading continues become one, with the announcements in the reading's own ledgers.
//
// Say that three stages are through 99, 150 and 400, and the reading is of 100 to 200. The first two become
// one stage through 200, which also has the announcements of 100 to 200 that no stage had. The third stays.
func (c *TransferCoverage) Advance(covered Spans, read Reading) (gained bool) {
	last := read.Ledgers.To
	joined := Stage{Announced: c.Unread(covered.Between(read.Ledgers.From, last)), Through: last}
	// firstNeeded is the reading's first ledger that any announcement had yet to be read for.
	firstNeeded := joined.Announced.Any().Extent().From
	// firstResumed is the same for the stages that an index has served. One that stands in unsure ledgers has payments that are partial already.
	var firstResumed uint32
	var others []Stage
	for _, stage := range c.Stages {
		if stage.Through+1 < read.Ledgers.From || stage.Through > last {
			others = append(others, stage)
			continue
		}
		joined.Announced = joined.Announced.Plus(stage.Announced)
		joined.Follows = joined.Follows || stage.Follows
		if stage.Through == last {
			continue
		}
		firstNeeded = Lowest(firstNeeded, stage.Through+1)
		if !c.Unsure.Covers(span.Of(stage.Through)) {
			firstResumed = Lowest(firstResumed, stage.Through+1)
		}
	}
	if firstNeeded == 0 {
		return false
	}
	c.Stages = append(others, joined)
	c.Unsure = c.Unsure.Plus(read.Unsure.Within(span.Set{{From: firstNeeded, To: last}}))
	switch {
	case read.Kind == InGap:
		c.Gaps = c.Gaps.With(span.Span{From: firstNeeded, To: last})
	case read.Kind == BeforeIndex && firstResumed != 0:
		c.Gaps = c.Gaps.With(span.Span{From: firstResumed, To: last})
	}
	return true
}

// Follow brings a member's following stages up to the group's frontier, and has any other that is there follow too. It reports whether one did.
func (c *TransferCoverage) Follow(frontier uint32) (gained bool) {
	c.Stages = slices.Clone(c.Stages)
	for i := range c.Stages {
		stage := &c.Stages[i]
		if stage.Follows {
			stage.Through = max(stage.Through, frontier)
		} else if stage.Through == frontier {
			stage.Follows = true
			gained = true
		}
	}
	return gained
}

// StartFrontier gives the group a frontier at a ledger that has just been read.
func (c *TransferCoverage) StartFrontier(ledger uint32) {
	if gained := c.Follow(ledger); !gained {
		c.Stages = append(c.Stages, Stage{Through: ledger, Follows: true})
	}
}

// with returns a member's coverage together with what the group has read for it. None of its stages follows.
func (c TransferCoverage) with(group *TransferCoverage, followsFrom uint32) TransferCoverage {
	var whole TransferCoverage
	for _, stage := range c.Stages {
		if stage.Follows {
			stage.Through = max(stage.Through, group.Frontier())
		}
		whole.addStage(stage.Announced, stage.Through)
	}
	for _, stage := range group.Stages {
		whole.addStage(stage.Announced.Between(followsFrom, eventid.MaxLedger), stage.Through)
	}
	first := uint32(eventid.MaxLedger)
	for _, stage := range whole.Stages {
		first = min(first, stage.Announced.Any().Extent().From)
	}
	earlier := span.Span{From: 1, To: first - 1}
	whole.Gaps = c.Gaps.Plus(group.Gaps.Without(earlier))
	whole.Unsure = c.Unsure.Plus(group.Unsure.Without(earlier))
	return whole
}

// addStage is for a coverage that is being built, whose stages nothing else shares.
func (c *TransferCoverage) addStage(announced Spans, through uint32) {
	at := slices.IndexFunc(c.Stages, func(stage Stage) bool { return stage.Through == through })
	switch {
	case at >= 0:
		c.Stages[at].Announced = c.Stages[at].Announced.Plus(announced)
	case !announced.IsEmpty():
		c.Stages = append(c.Stages, Stage{Announced: announced, Through: through})
	}
}

// before returns what holds if the index is read again from a ledger on. No stage may follow.
func (c *TransferCoverage) before(ledger uint32) TransferCoverage {
	later := span.Span{From: ledger, To: eventid.MaxLedger}
	kept := TransferCoverage{Gaps: c.Gaps.Without(later), Unsure: c.Unsure.Without(later)}
	for _, stage := range c.Stages {
		kept.addStage(stage.Announced.Between(1, ledger-1), min(stage.Through, ledger-1))
	}
	return kept
}

// has reports whether a stage has the announcements of a contract in a ledger.
func (c *TransferCoverage) has(contract int, ledger uint32) bool {
	return slices.ContainsFunc(c.Stages, func(stage Stage) bool { return stage.Announced.Of(contract).Covers(span.Of(ledger)) })
}

// doubt returns why the index may lack some transfers of a payment that was announced in a ledger, or nothing.
func (c *TransferCoverage) doubt(ledger uint32) string {
	switch {
	case ledger <= c.Gaps.Extent().To:
		return indexGap
	case c.Unsure.Covers(span.Of(ledger)):
		return beforeIndex
	}
	return ""
}

func (c *TransferCoverage) encode(out *json.Object, contracts *Contracts) {
	var stages json.List
	for _, stage := range c.Stages {
		var each json.Object
		each.Raw("announced", contracts.encodeSpans(stage.Announced))
		each.Int("through", int64(stage.Through))
		each.BoolIfSet("follows", stage.Follows)
		stages.Add(each.Close())
	}
	if len(stages) > 0 {
		out.ListIfSet("stages", stages)
		out.Raw("indexGaps", spanjson.Text(c.Gaps))
		out.Raw("unsure", spanjson.Text(c.Unsure))
	}
}

// decodeStages leaves out the contracts that are not listed, since the index need not watch their payments from now on.
func decodeStages(j *json.Reader, contracts *Contracts) (stages []Stage) {
	// This is far more than there can be, since a stage is a reading that is under way.
	const most = 1000
	for i := range j.Elements() {
		var stage Stage
		for name := range j.Members() {
			switch string(name) {
			case "announced":
				stage.Announced = contracts.OfListed(contracts.decodeSpans(j))
			case "through":
				stage.Through = j.Uint32()
			case "follows":
				stage.Follows = j.Bool()
			default:
				j.Skip()
			}
		}
		j.Require(i < most && stage.Through <= eventid.MaxLedger)
		stages = append(stages, stage)
	}
	return stages
}
