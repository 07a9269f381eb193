package keyring

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyfile"
	"github.com/stealthscan/stealthscan/host"
)

// Ring is the key files of a sync, which may be edited while it runs.
type Ring struct {
	files []*File
	// isAdded is set once an inbox has the keys of every file.
	isAdded bool
}

// File is one key file of a ring. An edit is noticed by comparing the file's text,
// which works on any file system, and also when another file is renamed over it.
type File struct {
	Path string

	// rereadable is false for stdin and pipes, which give their text only once.
	rereadable       bool
	passphraseSource *PassphraseSource
	// passphrase is empty until the file has needed one. It is kept because nobody is there to be asked again.
	passphrase string
	// keys are those of the last text that was accepted.
	keys []keyfile.NamedKey
	// accepted is that reading.
	accepted reading
	// judged is the last reading that was accepted or refused.
	judged reading
	// latest is the last reading of all.
	latest reading
	// info is the file's at that reading, or nil. skips counts the polls since that have gone by it alone.
	info  os.FileInfo
	skips int
	// checkedAt is the newest ledger that was covered when the file last proved to hold just those keys, or zero.
	checkedAt uint32
}

// reading is what one read of a key file gave: its text, or else why it could not be read.
// The reason is a string, so that two readings can be compared.
type reading struct {
	text    string
	problem string
}

// Open reads the key files, and asks for their passphrases if it must.
func Open(ctx context.Context, con *console.Console, flags *Flags) (*Ring, error) {
	ring := &Ring{}
	for _, path := range flags.Paths {
		text, err := readKeyFile(ctx, con.In, path)
		if err != nil {
			return nil, err
		}
		file := &File{
			Path:             path,
			rereadable:       isRegularFile(path),
			passphraseSource: &flags.passphrase,
			accepted:         reading{text: text},
			judged:           reading{text: text},
			latest:           reading{text: text},
		}
		file.keys, err = file.parse(ctx, con, text)
		if err != nil {
			return nil, err
		}
		ring.files = append(ring.files, file)
	}
	return ring, nil
}

func isRegularFile(path string) bool {
	if path == stdinPath {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// AddTo adds the keys of every file to an inbox. before is what that held at its opening, and checkedAt is the last run's CheckedAt.
func (r *Ring) AddTo(ctx context.Context, inbox *host.Inbox, start host.AddOptions, before *host.Snapshot, checkedAt uint32) error {
	isOld := map[string]bool{}
	for _, recipient := range before.Recipients {
		isOld[recipient.MetaAddress] = true
	}
	for _, file := range r.files {
		if err := addKeys(ctx, inbox, withStarts(file.keys, start, isOld, checkedAt), start); err != nil {
			return Blame(err, file.Path)
		}
		file.checkedAt = before.Tip.Ledger
	}
	r.isAdded = true
	return nil
}

// CheckedAt returns the newest ledger that was covered when every file last proved to hold no key that the inbox lacks, or zero.
func (r *Ring) CheckedAt() uint32 {
	if !r.isAdded {
		return 0
	}
	oldest := slices.MinFunc(r.files, func(a, b *File) int { return cmp.Compare(a.checkedAt, b.checkedAt) })
	return oldest.checkedAt
}

// Rescan has the history of every key read again: from the key's own start, or else from the one in options, or else from the stored one.
func (r *Ring) Rescan(ctx context.Context, inbox *host.Inbox, options host.AddOptions) error {
	options.Since = map[string]string{}
	var metaAddresses []string
	for _, file := range r.files {
		for _, named := range file.keys {
			metaAddresses = append(metaAddresses, named.Key.MetaAddress)
			// That word was for the day on which the key was added.
			if named.Since != "now" {
				options.Since[named.Key.MetaAddress] = named.Since
			}
		}
	}
	return inbox.Rescan(ctx, metaAddresses, options)
}

// Poll reads the files again, and returns those that have been edited. It returns a file until Reload is called on it.
// An edit counts only once two polls in a row agree, so that a file in the middle of being saved is not refused.
func (r *Ring) Poll(ctx context.Context, now *host.Snapshot) []*File {
	var edited []*File
	for _, file := range r.files {
		if !file.rereadable {
			file.checkedAt = now.Tip.Ledger
			continue
		}
		if file.checkedAt == 0 {
			file.checkedAt = beforeCoverage(now)
		}
		previous := file.latest
		if file.mayHaveChanged() {
			file.latest = file.read(ctx)
			if file.latest == file.accepted {
				file.checkedAt = now.Tip.Ledger
			}
		}
		settled := file.latest == previous
		if settled && file.latest != file.judged {
			edited = append(edited, file)
		}
	}
	return edited
}

// beforeCoverage returns the ledger before the first that a new inbox has covered, or zero. The files were read before that was.
func beforeCoverage(now *host.Snapshot) uint32 {
	for _, recipient := range now.Recipients {
		if len(recipient.Covered) > 0 {
			return recipient.Covered[0][0] - 1
		}
	}
	return 0
}

// WithoutPassphrases drops PassphraseVariable from an environment.
// It also drops any variable whose value is a passphrase, since that is where the passphrase was copied from.
func (r *Ring) WithoutPassphrases(con *console.Console, environment []string) []string {
	passphrases := []string{con.Getenv(PassphraseVariable)}
	for _, file := range r.files {
		passphrases = append(passphrases, file.passphrase)
	}
	return slices.DeleteFunc(environment, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		holdsPassphrase := value != "" && slices.Contains(passphrases, value)
		return holdsPassphrase || strings.EqualFold(name, PassphraseVariable)
	})
}

// Reload adds the keys of an edited file to an inbox, and counts the keys that the edit removed from the file.
// After an error the old keys stay in use, and Poll waits for another edit.
func (f *File) Reload(ctx context.Context, con *console.Console, inbox *host.Inbox, start host.AddOptions) (removed int, err error) {
	f.judged = f.latest
	if f.judged.problem != "" {
		return 0, errors.New(f.judged.problem)
	}
	// A prompt would hold up the sync.
	noTerminal := &console.Console{Getenv: con.Getenv}
	keys, err := f.parse(ctx, noTerminal, f.judged.text)
	if err != nil {
		return 0, err
	}
	isOld := map[string]bool{}
	for _, named := range f.keys {
		isOld[named.Key.MetaAddress] = true
	}
	if err := addKeys(ctx, inbox, withStarts(keys, start, isOld, f.checkedAt), start); err != nil {
		return 0, Blame(err, f.Path)
	}
	f.accepted = f.judged
	removed = countRemoved(f.keys, keys)
	f.keys = keys
	return removed, nil
}

// withStarts returns a copy of a file's keys. A new one that starts now may have been paid since the edit, which is
// noticed a moment later, or only once the file is valid. So it starts after the ledger at which the file was last checked.
func withStarts(keys []keyfile.NamedKey, start host.AddOptions, isOld map[string]bool, checkedAt uint32) []keyfile.NamedKey {
	keys = slices.Clone(keys)
	for i, named := range keys {
		startsNow := named.Since == "now" || named.Since == "" && start.SinceNow
		if startsNow && !isOld[named.Key.MetaAddress] && checkedAt != 0 {
			keys[i].Since = strconv.FormatUint(uint64(checkedAt)+1, 10)
		}
	}
	return keys
}

// mayHaveChanged spares a large file from being read at every poll. Not every file system keeps true times, so it is still read now and then.
func (f *File) mayHaveChanged() bool {
	const large, mostSkips = 64 << 10, 120
	before := f.info
	f.info, _ = os.Stat(f.Path) // With no info the file is read, which gives the error.
	looksTheSame := before != nil && f.info != nil && os.SameFile(before, f.info) && before.Size() == f.info.Size() && before.ModTime().Equal(f.info.ModTime())
	if looksTheSame && f.info.Size() >= large && f.latest == f.judged && f.skips < mostSkips {
		f.skips++
		return false
	}
	f.skips = 0
	return true
}

func (f *File) read(ctx context.Context) reading {
	text, err := readKeyFile(ctx, nil, f.Path)
	if err != nil {
		return reading{problem: err.Error()}
	}
	return reading{text: text}
}

func (f *File) parse(ctx context.Context, con *console.Console, text string) ([]keyfile.NamedKey, error) {
	return parseKeyFile(f.Path, text, func() (string, error) {
		if f.passphrase == "" {
			passphrase, err := f.passphraseSource.forKeyFile(ctx, con, f.Path)
			if err != nil {
				return "", err
			}
			f.passphrase = passphrase
		}
		return f.passphrase, nil
	})
}

func addKeys(ctx context.Context, inbox *host.Inbox, namedKeys []keyfile.NamedKey, options host.AddOptions) error {
	keys := make([]host.Key, len(namedKeys))
	options.Names = map[string]string{}
	options.Since = map[string]string{}
	for i, named := range namedKeys {
		keys[i] = named.Key
		if named.Since != "" {
			options.Since[named.Key.MetaAddress] = named.Since
		}
		if named.Name != "" {
			options.Names[named.Key.MetaAddress] = named.Name
		}
	}
	return inbox.Add(ctx, keys, options)
}

// countRemoved counts the recipients that have a key in before and none in after.
func countRemoved(before, after []keyfile.NamedKey) int {
	removed := map[string]bool{}
	for _, named := range before {
		removed[named.Key.MetaAddress] = true
	}
	for _, named := range after {
		delete(removed, named.Key.MetaAddress)
	}
	return len(removed)
}
