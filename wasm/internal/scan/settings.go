package scan

import (
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/job"
	"github.com/stealthscan/stealthscan/wasm/internal/json"
	"github.com/stealthscan/stealthscan/wasm/internal/plan"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

const (
	defaultConcurrency = 8
	defaultTimeout     = 30000

	maxConcurrency = 256
	maxPrefetch    = 4096
	maxTimeout     = 1 << 40
	maxTime        = 1 << 37
)

// settings are a scan's options, checked. docs/architecture.md lists them.
type settings struct {
	plan.Config
	fetchOnly   bool
	tags        job.Tags
	checkpoint  string
	checkpoints bool
	jobs        int
}

// settingsReader keeps the first complaint. It never quotes a value, which could be a misplaced key.
type settingsReader struct {
	json.Reader
	complaint string
}

func (r *settingsReader) require(condition bool, complaint string) {
	if !condition && r.complaint == "" {
		r.complaint = complaint
	}
}

func (r *settingsReader) bounded(name string, most int64) int64 {
	n := r.Int()
	r.require(r.Status == json.OK && n >= 0 && n <= most, name+" must be a whole number from 1 to "+text.Int(most)+", or be left out")
	return min(max(n, 0), most)
}

func (r *settingsReader) time(name string) int64 {
	unix := r.Int()
	r.require(r.Status == json.OK && unix >= 0 && unix < maxTime, name+" must be a date after 1970")
	return unix
}

func readSettings(data []byte) (*settings, *fault.Error) {
	s, r := &settings{}, &settingsReader{}
	r.Reset(data)
	for name := range r.Members() {
		s.read(r, string(name))
	}
	r.require(r.Finish(), "an option has the wrong type")
	s.check(r)
	if r.complaint != "" {
		return nil, fault.New(fault.InvalidArgument, r.complaint)
	}
	if s.Concurrency == 0 {
		s.Concurrency = defaultConcurrency
	}
	if s.Timeout == 0 {
		s.Timeout = defaultTimeout
	}
	s.jobs = max(s.jobs, 1)
	s.NeedNetwork = s.checkpoints || s.Indexing
	if s.Keep = event.KeepFor(s.tags); s.fetchOnly {
		s.Keep = event.KeepAll
	}
	return s, nil
}

func (s *settings) read(r *settingsReader, name string) {
	switch name {
	case "mode":
		mode := r.Text()
		s.fetchOnly, s.Indexing = mode == "fetch" || mode == "index", mode == "index"
	case "sources":
		for range r.Elements() {
			s.Sources = append(s.Sources, r.source())
		}
	case "contracts":
		for i := range r.Elements() {
			if contract := r.contract(i); !slices.Contains(s.Contracts, contract) {
				s.Contracts = append(s.Contracts, contract)
			}
		}
	case "passphrase":
		s.Passphrase = r.Text()
	case "fromLedger":
		s.From = uint32(r.bounded("the first ledger", event.MaxLedger))
	case "toLedger":
		s.To = uint32(r.bounded("the last ledger", event.MaxLedger))
	case "fromTime":
		s.FromTime = r.time("the start")
	case "toTime":
		s.ToTime = r.time("the end")
	case "after":
		if cursor := r.Bytes(); len(cursor) > 0 {
			id, ok := event.ParseID(cursor)
			r.require(ok && id.Ledger() > 0, "the cursor is not one that Stellar RPC gives, such as 0004295396792733696-0000000000")
			if s.After = id; id.EndsLedger() {
				s.After = event.EndOf(id.Ledger())
			}
		}
	case "markLedger":
		s.Mark.Ledger = r.Uint32()
	case "markTime":
		s.Mark.Time = r.Int()
	case "checkpoint":
		s.checkpoint = r.Text()
	case "checkpoints":
		s.checkpoints = r.Bool()
	case "tags":
		if tags := r.Text(); tags != "" {
			var known bool
			s.tags, known = job.ParseTags(tags)
			r.require(known, "tags must be auto, public, legacy or ignore")
		}
	case "follow":
		s.Follow = r.Bool()
	case "sequential":
		s.Sequential = r.Bool()
	case "concurrency":
		s.Concurrency = int(r.bounded("concurrency", maxConcurrency))
	case "prefetch":
		s.Prefetch = int(r.bounded("prefetch", maxPrefetch))
	case "timeoutMs":
		s.Timeout = r.bounded("the timeout in milliseconds", maxTimeout)
	case "jobs":
		s.jobs = int(r.Uint32())
	default:
		r.require(false, "the module has no setting "+text.Quote(name))
		r.Skip()
	}
}

func (r *settingsReader) source() (source plan.Source) {
	for name := range r.Members() {
		if string(name) == "label" {
			source.Label = r.Text()
			continue
		}
		kind := slices.Index([]string{plan.Packs: "packs", plan.RPC: "rpc", plan.Lake: "lake"}, r.Text())
		r.require(kind >= 0, "a source must be rpc, packs or a lake")
		source.Kind = plan.Kind(kind)
	}
	return source
}

func (r *settingsReader) contract(i int) string {
	id := []byte(text.Unpaste(r.Text()))
	for i, c := range id {
		if c-'a' < 26 {
			id[i] -= 'a' - 'A'
		}
	}
	_, ok := text.DecodeStrkey(text.Contract, id)
	why := "its checksum is wrong, so a character may be mistyped"
	if len(id) != text.StrkeyLength {
		why = "it has " + text.Int(len(id)) + " characters"
	} else if id[0] != 'C' {
		why = "it does not start with C"
	}
	r.require(ok, "contract "+text.Int(i+1)+" is not a contract id: "+why+". Give the announcer's id, 56 characters that start with C")
	return string(id)
}

func (s *settings) check(r *settingsReader) {
	has := func(kind plan.Kind) bool {
		return slices.ContainsFunc(s.Sources, func(source plan.Source) bool { return source.Kind == kind })
	}
	s.checkpoint = strings.TrimPrefix(s.checkpoint, "\uFEFF")
	r.require(len(s.Sources) > 0, "no source was given. Name an RPC URL, a network, packs or a lake")
	r.require(len(s.Contracts) > 0, "no contract was given. Name the announcer, by its C... id")
	r.require(len(s.Contracts) <= plan.MaxContracts, "one scan takes at most "+text.Int(plan.MaxContracts)+" contracts. Split them over several scans")
	r.require(s.From == 0 || s.FromTime == 0, "the start is given both as a ledger and as a date. Give one")
	r.require(s.To == 0 || s.ToTime == 0, "the end is given both as a ledger and as a date. Give one")
	r.require(s.To == 0 || s.From <= s.To, "the range starts at ledger "+text.Int(s.From)+", after its end at "+text.Int(s.To))
	r.require(s.ToTime == 0 || s.FromTime <= s.ToTime, "the range starts at a date after its end")
	r.require(s.ToTime == 0 || !s.Follow, "a scan that follows the chain cannot end at a date. Give a ledger, or no end")
	r.require(!has(plan.Lake) || s.From != 0 || s.FromTime != 0 || s.checkpoint != "",
		"a lake holds years of ledgers, so it needs a start. Give a ledger or a date (--from)")
	r.require(!s.fetchOnly || !has(plan.Packs), "packs hold too little of each announcement to be fetched from. Use RPC or a lake")
}
