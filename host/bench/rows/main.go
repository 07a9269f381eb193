//go:build unix

// Command rows runs one Go contender's turn in the side-by-side benchmark.
// js/bench/run.mjs starts it with a spec on stdin, and checks the outcome on stdout. Both are JSON.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"log"
	"os"
	"runtime"
	"time"

	"github.com/stealthscan/stealthscan/host"
)

// spec says what to run, and on which chain.
type spec struct {
	Contender  string // scan, stream, command or index
	Engine     host.Engine
	Source     string // for a scan: rpc, memory or packs
	Sequential bool
	WaitMs     int
	Command    string
	Passes     int
	Chain      chain
}

// chain is what `stealthscan devnet --json` prints, and what it was asked for.
type chain struct {
	RPC, Packs, KeyFile, DecodedFile string
	Contracts                        []string
	Keys                             []host.Key
	OldestLedger, LatestLedger       uint32
	Announcements                    int
	Payments                         []json.RawMessage
}

// pass is the outcome of one timed run of a contender.
type pass struct {
	Ms            float64      `json:"ms"`
	Matches       []host.Match `json:"matches"`
	Announcements int64        `json:"announcements,omitzero"`
	peakBytes     int
	// untimed, if a contender sets it, runs once the clock has stopped.
	untimed func() error
}

// contender is the part of a turn that is timed. It fills in a pass.
type contender func(*pass) error

func main() {
	log.SetFlags(0)
	if err := runTurn(); err != nil {
		log.Fatal(err)
	}
}

func runTurn() error {
	var s spec
	if err := json.NewDecoder(os.Stdin).Decode(&s); err != nil {
		return fmt.Errorf("reading the spec, which js/bench/run.mjs writes: %w", err)
	}
	run, err := s.prepare()
	if err != nil {
		return err
	}
	runtime.GC()
	passes := make([]pass, max(s.Passes, 1))
	for i := range passes {
		passes[i].Matches = []host.Match{}
		start := time.Now()
		if err := run(&passes[i]); err != nil {
			return err
		}
		passes[i].Ms = 1000 * time.Since(start).Seconds()
		if untimed := passes[i].untimed; untimed != nil {
			if err := untimed(); err != nil {
				return err
			}
		}
	}
	return json.NewEncoder(os.Stdout).Encode(map[string]any{"passes": passes, "peakBytes": passes[0].peakBytes})
}

func (s *spec) prepare() (contender, error) {
	switch s.Contender {
	case "command":
		return s.runCommand, nil
	case "index":
		return s.runIndex, nil
	}
	scanner, err := host.NewScanner(host.Config{Engine: s.Engine})
	if err != nil {
		return nil, err
	}
	if s.Contender == "stream" {
		return s.stream(scanner)
	}
	return s.scan(scanner), nil
}

func (s *spec) scan(scanner *host.Scanner) contender {
	options := host.Options{Keys: s.Chain.Keys, Contracts: s.Chain.Contracts, RPC: []string{s.Chain.RPC}}
	switch s.Source {
	case "packs":
		options.RPC = nil
		options.Packs = []string{s.Chain.Packs}
	case "memory":
		options.HTTPClient = memoryClient(&s.Chain)
	}
	return func(p *pass) error {
		options.OnProgress = p.count
		return p.collect(scanner.Scan(context.Background(), options))
	}
}

func (s *spec) stream(scanner *host.Scanner) (contender, error) {
	const window = 1000
	text, err := os.ReadFile(s.Chain.DecodedFile)
	if err != nil {
		return nil, err
	}
	var announcements []host.Announcement
	if err := json.Unmarshal(text, &announcements); err != nil {
		return nil, err
	}
	source := func(yield func(host.Announcement, error) bool) {
		for i, announcement := range announcements {
			if i%window == 0 {
				time.Sleep(time.Duration(s.WaitMs) * time.Millisecond)
			}
			if !yield(announcement, nil) {
				return
			}
		}
	}
	scan := scanner.ScanAnnouncements
	if s.Sequential {
		scan = scanner.ScanAnnouncementsSequential
	}
	return func(p *pass) error {
		options := host.StreamOptions{Keys: s.Chain.Keys, Window: window, OnProgress: p.count}
		return p.collect(scan(context.Background(), source, options))
	}, nil
}

func (p *pass) count(progress host.Progress) { p.Announcements = progress.Announcements }

func (p *pass) collect(matches iter.Seq2[host.Match, error]) error {
	for match, err := range matches {
		if err != nil {
			return err
		}
		p.Matches = append(p.Matches, match)
	}
	return nil
}
