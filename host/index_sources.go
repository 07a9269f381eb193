package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/index"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/host/internal/progress"
	"github.com/stealthscan/stealthscan/host/internal/scan"
	"github.com/stealthscan/stealthscan/host/internal/source"
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/mask"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/remedy"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// witnesses is the sources that packs are verified against or repaired from.
type witnesses struct {
	*source.Set
	// copies are those of Options.Packs, and chain is the rest, or nil.
	copies []index.Copy
	chain  *chainSource
	warn   func(string)
}

// openWitnesses reads the manifests of o.Packs. The caller must close the connections.
func (s *Scanner) openWitnesses(ctx context.Context, o Options) (*witnesses, error) {
	given, err := o.sources().Open(nil)
	if err != nil {
		return nil, publicError(err, wordsFor(ctx, remedy.Scanning))
	}
	w := &witnesses{Set: given, warn: o.OnWarning}
	if w.warn == nil {
		w.warn = func(string) {}
	}
	var labels []string
	for i, named := range w.Settings.Sources {
		packs, isPacks := w.Sources[i].(source.Packs)
		label, files := filesOf(ctx, named, packs, cmp.Or(o.Timeout, 30*time.Second))
		if !isPacks {
			labels = append(labels, label)
			continue
		}
		reader, err := packdir.NewReader(files)
		if err != nil {
			w.Close()
			return nil, err
		}
		w.copies = append(w.copies, index.Copy{Packs: reader, Label: label, Warn: w.warn})
	}
	if len(labels) > 0 {
		w.chain = &chainSource{
			scanner:    s,
			name:       strings.Join(labels, " or "),
			options:    o.sources().WithoutPacks(),
			onProgress: o.OnProgress,
			onWarning:  o.OnWarning,
		}
	}
	return w, nil
}

// filesOf returns a source's label, and its files, whose errors hold no secret.
func filesOf(ctx context.Context, named source.Description, packs source.Packs, patience time.Duration) (string, packdir.Files) {
	if folder, ok := packs.Files.(source.Folder); ok {
		return "folder " + filepath.Clean(string(folder)), packdir.InFolder(string(folder))
	}
	var secrets mask.Secrets
	label := named.Label
	if named.URL != "" {
		label = secrets.AddURL(named.URL)
	}
	for _, value := range named.HeaderValues {
		secrets.Add(value)
	}
	return label, packdir.Files{Prefix: label + "'s ", Read: func(name string) ([]byte, error) {
		method := wire.Get
		if name == packformat.ManifestName {
			method = wire.GetFresh
		}
		data, err := packs.Download(ctx, method, name, packformat.MaxFileSize, patience)
		switch failure := source.FailureOf(err); {
		case err == nil || ctx.Err() != nil:
			return data, ctx.Err()
		// A bucket that forbids listing denies a pack that it lacks.
		case method == wire.Get && (failure == wire.Absent || failure == wire.Denied):
			return nil, fs.ErrNotExist
		}
		return nil, &Error{Code: ErrRefused, Message: fmt.Sprintf("cannot read %s from %s: %s. Check the URL, and any API key", name, label, secrets.Clean(err.Error()))}
	}}
}

// namedContracts returns those of the options, as a manifest spells them.
func (w *witnesses) namedContracts() ([]string, error) {
	if len(w.Settings.Contracts) == 0 {
		return nil, nil
	}
	var settings driver.Settings
	settings.Sources = []source.Description{{Kind: "packs"}}
	settings.Contracts = w.Settings.Contracts
	contracts, err := settings.Check()
	return contracts, publicError(err, defaultWords)
}

// about returns the sources, once it has set them to some contracts on a network. An empty network is whichever they are on.
func (w *witnesses) about(network string, contracts []string) (sources []index.Source, _ error) {
	if w.Settings.Passphrase != "" && network != "" && network != w.Settings.Passphrase {
		return nil, &Error{Code: ErrWrongNetwork, Message: fmt.Sprintf("the packs are of the network %s, not of the one that was named", mask.Quote(network))}
	}
	for _, other := range w.copies {
		if network = cmp.Or(network, w.Settings.Passphrase, other.Packs.Network); other.Packs.Network != network {
			return nil, &Error{Code: ErrWrongNetwork, Message: fmt.Sprintf("%s holds packs of another network, %s. Use packs of one network", other.Label, mask.Quote(other.Packs.Network))}
		}
		for _, contract := range contracts {
			if !slices.Contains(other.Packs.Contracts, contract) {
				return nil, invalidArgument("%s holds no packs for contract %.56q. Use packs that were indexed for it", other.Label, contract)
			}
		}
		other.Packs.Select(contracts)
		sources = append(sources, other)
	}
	if w.chain != nil {
		w.chain.network, w.chain.options.Contracts = network, contracts
		sources = append(sources, w.chain)
	}
	return sources, nil
}

// chainSource is the index.Source for RPC and a lake. It reads them as Index does, so it has every check of a scan.
type chainSource struct {
	scanner       *Scanner
	options       source.Options
	name, network string
	onProgress    func(Progress)
	onWarning     func(string)
}

func (c *chainSource) Name() string { return c.name }

// Holds stops a run as soon as it has settled its range.
func (c *chainSource) Holds(ctx context.Context, wanted span.Set) (held span.Set, _ error) {
	rest := wanted
	err := c.runAroundGaps(ctx, driver.Settings{Mode: driver.ModeIndex, FromEarliest: true}, &rest, scan.Handler{
		Item: func([]byte) error { return nil },
		Counts: func(p progress.Report) error {
			if p.FromLedger == 0 {
				return nil
			}
			held = rest.Within(span.SetOf(span.Span{From: p.FromLedger, To: p.ToLedger}))
			return errLeft
		},
	})
	switch {
	case errors.Is(err, errLeft):
		return held, nil
	case errors.Is(err, ErrMissingLedgers): // a lake whose ends cannot be found may still be read
		return rest, nil
	}
	return nil, err
}

func (c *chainSource) Read(ctx context.Context, wanted span.Set, take func(index.Part) error) error {
	warn := warningHandler(c.onWarning, wordsFor(ctx, remedy.Scanning))
	return c.runAroundGaps(ctx, driver.Settings{Mode: driver.ModeIndex}, &wanted, scan.Handler{
		Progress: progressHandler(c.onProgress),
		Warning: func(warning *fault.Error) {
			if warning.Code != fault.NoAnnouncements {
				warn(warning)
			}
		},
		Item: func(delivery []byte) error {
			part, err := index.DecodePart(delivery)
			if err != nil {
				return err
			}
			c.network, wanted = part.Network, wanted.Minus(span.Set{part.Ledgers})
			return take(part)
		},
	})
}

// runAroundGaps runs for some ledgers, and again without each stretch that the sources lack.
func (c *chainSource) runAroundGaps(ctx context.Context, settings driver.Settings, wanted *span.Set, handler scan.Handler) error {
	const maxGaps = 20
	// lead outruns a window that slides on between one run and the next.
	var oldest, lead uint32
	for gaps := 0; len(*wanted) > 0; gaps++ {
		if !settings.FromEarliest {
			settings.FromLedger, settings.ToLedger = (*wanted)[0].From, (*wanted)[len(*wanted)-1].To
		}
		run, err := scan.New(settings, c.options)
		if err != nil {
			return publicError(err, wordsFor(ctx, remedy.Scanning))
		}
		run.Settings.StoredNetwork, run.Settings.StoredLedgers = c.network, span.Set{{From: 1, To: eventid.MaxLedger}}.Minus(*wanted).Pairs()
		err = publicError(run.Run(ctx, c.scanner.runner, handler), wordsFor(ctx, remedy.Scanning))
		lack, ok := errors.AsType[*Error](err)
		if !ok || lack.MissingFrom == 0 || gaps == maxGaps {
			return err
		}
		gap := span.Span{From: lack.MissingFrom, To: lack.MissingTo}
		switch {
		case lack.Code == ErrNotRetained:
			if oldest != 0 && lack.OldestLedger > oldest {
				lead = 2*lead + 1
				gap.To += lead
			}
			oldest = lack.OldestLedger
		case lack.Code == ErrBadData && handler.Warning != nil:
			handler.Warning(&fault.Error{Message: lack.Message})
		case lack.Code != ErrMissingLedgers && lack.Code != ErrBadData:
			return err
		}
		*wanted = wanted.Minus(span.Set{gap})
	}
	return nil
}
