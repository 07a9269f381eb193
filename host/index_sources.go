package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/index"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/host/internal/source"
	"github.com/stealthscan/stealthscan/host/internal/task"
	"github.com/stealthscan/stealthscan/internal/mask"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/remedy"
)

// witnesses is the sources that packs are verified against or repaired from.
type witnesses struct {
	*source.Set
	// copies are those of Options.Packs, and chain is the rest, or nil.
	copies []index.Copy
	chain  *index.Sources
	// files has those of each copy.
	files []packdir.Files
	// hasAllContracts means that the sources have been set to every contract of the first copy.
	hasAllContracts bool
	warn            func(string)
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
	unopened := o.Packs
	for i, described := range w.Settings.Sources {
		label := labelOf(described)
		if described.Kind != "packs" {
			labels = append(labels, label)
			continue
		}
		reader, err := w.openPacks(ctx, s.runner, unopened[0], described)
		if err != nil {
			w.Close()
			return nil, err
		}
		w.files = append(w.files, filesOf(ctx, unopened[0], described, w.Sources[i].(*source.Packs), o.Timeout))
		unopened = unopened[1:]
		w.copies = append(w.copies, index.Copy{Packs: reader, Label: label, Warn: w.warn})
	}
	if len(labels) > 0 {
		w.chain = &index.Sources{
			Runner:   s.runner,
			Options:  o.sources().WithoutPacks(),
			Label:    strings.Join(labels, " or "),
			Progress: progressHandler(o.OnProgress),
			Warning:  warningHandler(w.warn, wordsFor(ctx, remedy.Scanning)),
		}
	}
	return w, nil
}

// filesOf returns the files of some packs, for reading the transfers beside them.
func filesOf(ctx context.Context, location string, described source.Description, packs *source.Packs, timeout time.Duration) packdir.Files {
	if described.URL == "" {
		return packdir.InFolder(location)
	}
	const defaultTimeout = 30 * time.Second
	label := labelOf(described)
	return packdir.OnServer(label, func(name string) ([]byte, error) {
		data, err := source.ReadWhole(ctx, packs.Files, name, packformat.MaxFileSize, cmp.Or(timeout, defaultTimeout))
		if err == nil || errors.Is(err, fs.ErrNotExist) || ctx.Err() != nil {
			return data, cmp.Or(ctx.Err(), err)
		}
		return nil, &Error{Code: ErrRefused, Message: fmt.Sprintf("cannot read %s of %s: %s", name, label, source.Describe(err))}
	})
}

// labelOf returns the name that messages give a source, which holds no secret.
func labelOf(described source.Description) string {
	if described.URL == "" {
		return described.Label
	}
	var secrets mask.Secrets
	return secrets.AddURL(described.URL)
}

// openPacks returns a reader of the packs at a location, if a scan would accept their manifest.
func (w *witnesses) openPacks(ctx context.Context, runner *task.Runner, location string, described source.Description) (*packdir.Reader, error) {
	packs := index.Sources{
		Runner:  runner,
		Options: w.PacksAlone(location),
		Label:   labelOf(described),
		Warning: warningHandler(w.warn, wordsFor(ctx, remedy.Scanning)),
	}
	if described.URL == "" {
		return packs.OpenFolder(ctx, location)
	}
	return packs.OpenSite(ctx)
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
		w.chain.Network = network
		w.chain.Options.Contracts = contracts
		sources = append(sources, w.chain)
	}
	return sources, nil
}
