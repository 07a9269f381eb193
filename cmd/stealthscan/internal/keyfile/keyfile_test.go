package keyfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

var key = host.Key(devnet.DemoRecipient(0))

func given(passphrase string) func() (string, error) {
	return func() (string, error) { return passphrase, nil }
}

func nobodyToAsk() (string, error) { return "", errors.New("asked for a passphrase") }

func sample(t testing.TB, name string) string {
	text, err := os.ReadFile(filepath.Join("../../../../internal/compat/testdata/bc44226/samples", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestSamplesOfVersion1StillOpen(t *testing.T) {
	for _, name := range []string{"keys.json", "encrypted-keys.json"} {
		// The sample was sealed with é as one character.
		if keys, err := Parse(sample(t, name), given("cafe\u0301 au lait")); err != nil || !slices.Equal(keys, []NamedKey{{Key: key}}) {
			t.Errorf("%s: %d keys, %v", name, len(keys), err)
		}
	}
	if got := string(Encode(key)); got != strings.ReplaceAll(sample(t, "keys.json"), "\r", "") {
		t.Errorf("the plain format changed: %s", got)
	}
}

func TestASealedKitOpens(t *testing.T) {
	kit, err := os.ReadFile("../../../../internal/keytext/testdata/sealed-kit.json")
	if err != nil {
		t.Fatal(err)
	}
	// It was sealed with é as two characters, and kits do not normalise that.
	if keys, err := Parse(string(kit)+string(Encode(key)), given("cafe\u0301")); err != nil || !slices.Equal(keys, []NamedKey{{Key: key}, {Key: key}}) {
		t.Errorf("%d keys, %v", len(keys), err)
	}
	if _, err := Parse(string(kit), given("caf\u00e9")); !errors.Is(err, errWrongPassphrase) {
		t.Errorf("a wrong passphrase gave %v", err)
	}
}

func TestEncryption(t *testing.T) {
	cheap := envelope{MemoryKiB: 64, Passes: 1, Lanes: 1}
	sealed := string(encrypt(Encode(key), "right", cheap))
	if strings.Contains(sealed, key.ViewingKey) || strings.Contains(sealed, "st:xlm:") || sealed == string(encrypt(Encode(key), "right", cheap)) {
		t.Errorf("not sealed afresh: %s", sealed)
	}
	if keys, err := Parse(sealed, given("right")); err != nil || keys[0].Key != key {
		t.Errorf("does not open: %v", err)
	}
	if _, err := Parse(sealed, given("wrong")); err == nil || !strings.Contains(err.Error(), "passphrase is wrong") {
		t.Errorf("a wrong passphrase gave %v", err)
	}
	for _, damage := range [][3]string{
		{`"memoryKiB": 64`, `"memoryKiB": 4000000000`, "outside the limits"},
		{`"passes": 1`, `"passes": 0`, "outside the limits"},
		{`"passes": 1`, `"passes": 1000000`, "outside the limits"},
		{`"lanes": 1`, `"lanes": 256`, "outside the limits"},
		{`"passes": 1`, `"passes": 2`, "damaged"},
		{`"nonce": "`, `"nonce": "00`, "damaged"},
		{`"ciphertext": "`, `"ciphertext": "00`, "damaged"},
		{`"salt": "`, `"salt": "x`, "damaged"},
		{`argon2id`, `scrypt`, "only kind"},
		{`"version": 1`, `"version": 2`, "upgrade"},
	} {
		if _, err := Parse(strings.Replace(sealed, damage[0], damage[1], 1), given("right")); err == nil || !strings.Contains(err.Error(), damage[2]) {
			t.Errorf("%s: got %v, want %q", damage[1], err, damage[2])
		}
	}
}

func TestCreateNeverOverwrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys.json")
	first, second := Create(path, []byte("first")), Create(path, []byte("second"))
	if text, _ := os.ReadFile(path); first != nil || !errors.Is(second, fs.ErrExist) || string(text) != "first" {
		t.Errorf("%v, then %v, leaving %q", first, second, text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample(f, "keys.json"))
	f.Add(sample(f, "encrypted-keys.json"))
	f.Fuzz(func(t *testing.T, text string) {
		keys, err := Parse(text, nobodyToAsk)
		if (err == nil) == (len(keys) == 0) || err != nil && strings.Contains(err.Error(), key.ViewingKey[:32]) {
			t.Errorf("%d keys, %v", len(keys), err)
		}
	})
}
