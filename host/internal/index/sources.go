package index

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/progress"
	"github.com/stealthscan/stealthscan/host/internal/scan"
	"github.com/stealthscan/stealthscan/host/internal/source"
	"github.com/stealthscan/stealthscan/host/internal/task"
	"github.com/stealthscan/stealthscan/internal/span"
)

// Sources is the Source for whatever the core can read. It has every check of a scan, and rides out the same faults.
type Sources struct {
	Runner  *task.Runner
	Options source.Options
	Label   string
	// Network is the one that the sources must be on. If it is empty, the first answer sets it.
	Network string
	// Progress may be nil.
	Progress func(progress.Report)
	Warning  func(*fault.Error)
}

// survey is the core's account of what the sources hold.
type survey struct {
	Network string      `json:"network"`
	Held    [][2]uint32 `json:"held"`
	// Manifest is that of the first source, if that is packs.
	Manifest []byte `json:"manifest"`
}

// Name implements Source.
func (s *Sources) Name() string { return s.Label }

// Holds implements Source. It gives no warning, since Read would give the same again.
func (s *Sources) Holds(ctx context.Context, wanted span.Set) (span.Set, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	found, err := s.survey(ctx, wanted, nil)
	s.Network = cmp.Or(s.Network, found.Network)
	var held span.Set
	for _, pair := range found.Held {
		held = span.Append(held, span.Span{From: pair[0], To: pair[1]})
	}
	return held, err
}

// Read implements Source. It warns of the ledgers that it skips because their file is damaged.
func (s *Sources) Read(ctx context.Context, wanted span.Set, take func(Part) error) error {
	return s.excerpt(ctx, wanted, take, func(gap *fault.Error) {
		if gap.Code == fault.BadData {
			s.Warning(gap)
		}
	})
}

func (s *Sources) survey(ctx context.Context, wanted span.Set, warn func(*fault.Error)) (survey, error) {
	var found survey
	err := s.run(ctx, driver.ModeSurvey, wanted, scan.Handler{
		Item:    func(delivery []byte) error { return json.Unmarshal(delivery, &found) },
		Warning: warn,
	})
	return found, err
}

// excerpt passes on each of the wanted ledgers in chain order, either in a part or in a gap.
func (s *Sources) excerpt(ctx context.Context, wanted span.Set, take func(Part) error, skip func(gap *fault.Error)) error {
	if len(wanted) == 0 {
		return nil
	}
	return s.run(ctx, driver.ModeExcerpt, wanted, scan.Handler{
		Item: func(delivery []byte) error {
			part, err := DecodePart(delivery)
			if err != nil {
				return err
			}
			s.Network = part.Network
			return take(part)
		},
		Gap:      skip,
		Progress: s.Progress,
		Warning:  s.Warning,
	})
}

func (s *Sources) run(ctx context.Context, mode driver.Mode, ledgers span.Set, handler scan.Handler) error {
	run, err := scan.New(driver.Settings{Mode: mode, Ledgers: ledgers.Pairs(), StoredNetwork: s.Network}, s.Options)
	if err != nil {
		return err
	}
	return run.Run(ctx, s.Runner, handler)
}
