package index

import (
	"context"
	"errors"
	"fmt"

	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// OpenFolder returns a reader for sources that are just the packs in one folder.
// A folder has no faults to ride out, so the reader takes its packs straight from the disk.
func (s *Sources) OpenFolder(ctx context.Context, dir string) (*packdir.Reader, error) {
	reader, err := packdir.NewReader(packdir.InFolder(dir))
	if err != nil {
		return nil, err
	}
	// The survey judges the close times, as a scan does.
	if _, err := s.survey(ctx, nil, s.Warning); err != nil {
		return nil, s.explain(packformat.ManifestName, err)
	}
	return reader, nil
}

// OpenSite returns a reader for sources that are just the packs at one URL. It reads each pack by an excerpt, until ctx ends.
//
// Every excerpt starts from the manifest that was surveyed, so a pack costs one request, and is
// checked against the entry that names it. If the pack is gone, the core asks for the manifest again.
func (s *Sources) OpenSite(ctx context.Context) (*packdir.Reader, error) {
	found, err := s.survey(ctx, nil, s.Warning)
	if err != nil {
		return nil, s.explain(packformat.ManifestName, err)
	}
	s.Options.Manifest = found.Manifest
	return packdir.NewRemoteReader(found.Manifest, func(entry packformat.Entry, contracts []string) ([]wire.Row, error) {
		s.Options.Contracts = contracts
		return s.readEntry(ctx, entry)
	})
}

func (s *Sources) readEntry(ctx context.Context, entry packformat.Entry) ([]wire.Row, error) {
	var rows []wire.Row
	var damage error
	take := func(part Part) error {
		rows = append(rows, part.Rows...)
		return nil
	}
	skip := func(gap *fault.Error) { damage = &packdir.DamagedError{Cause: errors.New(gap.Message)} }
	if err := s.excerpt(ctx, span.SetOf(entry.Span()), take, skip); err != nil {
		return nil, s.explain(entry.Name(), err)
	}
	if damage != nil {
		return nil, damage
	}
	return rows, nil
}

// explain restates the core's failure to read a file of packs, where a scan's account of it would mislead.
func (s *Sources) explain(name string, err error) error {
	failure, ok := errors.AsType[*fault.Error](err)
	if !ok {
		return err
	}
	switch failure.Code {
	case fault.Stalled:
		message := fmt.Sprintf("asking %s for %s brought nothing: %s", s.Label, name, failure.Message)
		return &fault.Error{Code: fault.Refused, Message: message, Remedy: failure.Remedy}
	case fault.ChainReset:
		// The packs are the only source, so they can only have contradicted themselves.
		return fmt.Errorf("cannot use the manifest of %s: %w", s.Label, packdir.ErrContradiction)
	}
	return err
}
