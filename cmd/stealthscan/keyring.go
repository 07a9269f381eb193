package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyfile"
	"github.com/stealthscan/stealthscan/host"
)

// keyring is the key files of a sync, which may be edited while it runs.
type keyring struct {
	files      []*watchedKeyFile
	passphrase *passphraseSource
}

// watchedKeyFile is compared by its text, which shows an edit and a rename alike, on any file system.
type watchedKeyFile struct {
	path string
	// rereadable is false for stdin and pipes.
	rereadable bool
	// passphrase is kept, since nobody is there to be asked again.
	passphrase string
	keys       keyList
	// judged is what was last taken up or refused. The others are the last two looks.
	judged, previous, latest keyFileText
}

type keyFileText struct{ text, problem string }

func openKeyring(ctx context.Context, con *console.Console, paths []string, passphrase *passphraseSource) (*keyring, error) {
	ring := &keyring{passphrase: passphrase}
	for _, path := range paths {
		text, err := readKeyFile(ctx, con.In, path)
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(path)
		file := &watchedKeyFile{path: path, rereadable: path != "-" && err == nil && info.Mode().IsRegular(), judged: keyFileText{text: text}}
		file.previous, file.latest = file.judged, file.judged
		if file.keys, err = ring.parse(ctx, con, file); err != nil {
			return nil, err
		}
		ring.files = append(ring.files, file)
	}
	return ring, nil
}

func (r *keyring) parse(ctx context.Context, con *console.Console, file *watchedKeyFile) (keyList, error) {
	keys, err := keyfile.Parse(file.judged.text, func() (_ string, err error) {
		if file.passphrase == "" {
			file.passphrase, err = r.passphrase.forKeyFile(ctx, con, file.path)
		}
		return file.passphrase, err
	})
	if err != nil {
		return nil, badInput("key file %s: %w", file.path, err)
	}
	return keys, nil
}

func (r *keyring) addTo(ctx context.Context, inbox *host.Inbox, start host.AddOptions) error {
	for _, file := range r.files {
		if err := file.keys.addTo(ctx, inbox, start); err != nil {
			return file.blame(err)
		}
	}
	return nil
}

// reload gives a changed file's keys to add, and counts those that have left it. After an error the old ones stand.
func (r *keyring) reload(ctx context.Context, con *console.Console, file *watchedKeyFile, add func(keyList) error) (left int, err error) {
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
func (r *keyring) passphrases(con *console.Console) []string {
	known := []string{con.Getenv(passphraseVariable)}
	for _, file := range r.files {
		known = append(known, file.passphrase)
	}
	return known
}

func (f *watchedKeyFile) look(ctx context.Context) {
	if !f.rereadable {
		return
	}
	text, err := readKeyFile(ctx, nil, f.path)
	f.previous, f.latest = f.latest, keyFileText{text: text}
	if err != nil {
		f.latest.problem = err.Error()
	}
}

// changed waits for two looks to agree, so that a file in the middle of being saved is no bad edit.
func (f *watchedKeyFile) changed() bool { return f.latest == f.previous && f.latest != f.judged }

func (f *watchedKeyFile) blame(err error) error {
	if errors.Is(err, host.ErrInvalidKey) {
		return fmt.Errorf("key file %s: %w", describePath(f.path), err)
	}
	return err
}

type keyList []keyfile.NamedKey

func (l keyList) addTo(ctx context.Context, inbox *host.Inbox, options host.AddOptions) error {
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

func (l keyList) countMissingFrom(other keyList) int {
	missing := map[string]bool{}
	for _, named := range l {
		missing[named.Key.MetaAddress] = true
	}
	for _, named := range other {
		delete(missing, named.Key.MetaAddress)
	}
	return len(missing)
}
