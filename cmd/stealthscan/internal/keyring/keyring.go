package keyring

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyfile"
	"github.com/stealthscan/stealthscan/host"
)

// Ring is the key files of a sync, which may be edited while it runs.
type Ring struct {
	Files      []*watchedKeyFile
	passphrase *PassphraseSource
}

// watchedKeyFile is compared by its text, which shows an edit and a rename alike, on any file system.
type watchedKeyFile struct {
	Path string
	// rereadable is false for stdin and pipes.
	rereadable bool
	// passphrase is kept, since nobody is there to be asked again.
	passphrase string
	keys       KeyList
	// judged is what was last taken up or refused. The others are the last two looks.
	judged, previous, latest keyFileText
}

type keyFileText struct{ text, problem string }

func Open(ctx context.Context, con *console.Console, paths []string, passphrase *PassphraseSource) (*Ring, error) {
	ring := &Ring{passphrase: passphrase}
	for _, path := range paths {
		text, err := readKeyFile(ctx, con.In, path)
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(path)
		file := &watchedKeyFile{Path: path, rereadable: path != "-" && err == nil && info.Mode().IsRegular(), judged: keyFileText{text: text}}
		file.previous, file.latest = file.judged, file.judged
		if file.keys, err = ring.parse(ctx, con, file); err != nil {
			return nil, err
		}
		ring.Files = append(ring.Files, file)
	}
	return ring, nil
}

func (r *Ring) parse(ctx context.Context, con *console.Console, file *watchedKeyFile) (KeyList, error) {
	keys, err := keyfile.Parse(file.judged.text, func() (_ string, err error) {
		if file.passphrase == "" {
			file.passphrase, err = r.passphrase.forKeyFile(ctx, con, file.Path)
		}
		return file.passphrase, err
	})
	if err != nil {
		return nil, exit.BadInputf("key file %s: %w", file.Path, err)
	}
	return keys, nil
}

func (r *Ring) AddTo(ctx context.Context, inbox *host.Inbox, start host.AddOptions) error {
	for _, file := range r.Files {
		if err := file.keys.AddTo(ctx, inbox, start); err != nil {
			return file.blame(err)
		}
	}
	return nil
}

// reload gives a changed file's keys to add, and counts those that have left it. After an error the old ones stand.
func (r *Ring) Reload(ctx context.Context, con *console.Console, file *watchedKeyFile, add func(KeyList) error) (left int, err error) {
	file.judged = file.latest
	if file.judged.problem != "" {
		return 0, errors.New(file.judged.problem)
	}
	// A prompt would hold up the sync.
	noTerminal := &console.Console{Getenv: con.Getenv}
	keys, err := r.parse(ctx, noTerminal, file)
	if err != nil {
		return 0, err
	}
	if err := add(keys); err != nil {
		return 0, file.blame(err)
	}
	left, file.keys = file.keys.countMissingFrom(keys), keys
	return left, nil
}

// passphrases lists all that may open a key file.
func (r *Ring) Passphrases(con *console.Console) []string {
	known := []string{con.Getenv(PassphraseVariable)}
	for _, file := range r.Files {
		known = append(known, file.passphrase)
	}
	return known
}

func (f *watchedKeyFile) Look(ctx context.Context) {
	if !f.rereadable {
		return
	}
	text, err := readKeyFile(ctx, nil, f.Path)
	f.previous, f.latest = f.latest, keyFileText{text: text}
	if err != nil {
		f.latest.problem = err.Error()
	}
}

// changed waits for two looks to agree, so that a file in the middle of being saved is no bad edit.
func (f *watchedKeyFile) Changed() bool { return f.latest == f.previous && f.latest != f.judged }

func (f *watchedKeyFile) blame(err error) error {
	if errors.Is(err, host.ErrInvalidKey) {
		return fmt.Errorf("key file %s: %w", exit.DescribePath(f.Path), err)
	}
	return err
}

type KeyList []keyfile.NamedKey

func (l KeyList) AddTo(ctx context.Context, inbox *host.Inbox, options host.AddOptions) error {
	keys := make([]host.Key, len(l))
	options.Names = map[string]string{}
	for i, named := range l {
		keys[i] = named.Key
		if named.Name != "" {
			options.Names[named.Key.MetaAddress] = named.Name
		}
	}
	return inbox.Add(ctx, keys, options)
}

func (l KeyList) countMissingFrom(other KeyList) int {
	missing := map[string]bool{}
	for _, named := range l {
		missing[named.Key.MetaAddress] = true
	}
	for _, named := range other {
		delete(missing, named.Key.MetaAddress)
	}
	return len(missing)
}
