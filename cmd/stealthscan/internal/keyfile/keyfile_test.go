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

// fill turns $M and $V into the fields of key, and ' into ".
var fill = strings.NewReplacer("$M", `"`+key.MetaAddress+`"`, "$V", `"`+key.ViewingKey+`"`, "'", `"`).Replace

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
		if keys, err := Parse(sample(t, name), given("cafe\u0301 au lait")); err != nil || !slices.Equal(keys, []host.Key{key}) {
			t.Errorf("%s: %d keys, %v", name, len(keys), err)
		}
	}
	if got := string(Encode(key)); got != strings.ReplaceAll(sample(t, "keys.json"), "\r", "") {
		t.Errorf("the plain format changed: %s", got)
	}
}

var accepted = map[string]int{
	"```json\n[ // Bob's\n{'url':'a://b#c\\',]','metaAddress':$M,'viewingKey':$V, # old\n},\n]\n```": 1,
	"{'metaAddress':$M,'viewingKey':$V}":                                           1,
	"\r\n{\r\n\u00a0'viewingKey' : $V,\r\n\t'metaAddress':\u200b$M}\r\n\x1a":       1,
	"{'MetaAddress':$M,'viewing_key':$V,'version':'1'}":                            1,
	"{'metaAddress':$M,'viewingKey':$V,'name':'shop','tags':[{'a':null}]}":         1,
	"{'metaAddress':$M,'viewingKey':$V,'viewingKey':$V}":                           1,
	"[{'metaAddress':$M,'viewingKey':$V},{'metaAddress':$M,'viewingKey':$V}]":      2,
	"{'metaAddress':$M,'viewingKey':$V}\n\ufeff{'metaAddress':$M,'viewingKey':$V}": 2,
}

func TestAcceptsFilesAsPeopleWriteThem(t *testing.T) {
	for text, count := range accepted {
		if keys, err := Parse(fill(text), nobodyToAsk); err != nil || !slices.Equal(keys, slices.Repeat([]host.Key{key}, count)) {
			t.Errorf("%q: %d keys, %v", text, len(keys), err)
		}
	}
}

var refused = map[string]string{
	"":                                     "holds no key",
	"[]":                                   "holds no key",
	"$V":                                   "a key file is",
	key.ViewingKey:                         "a key file is",
	"[null]":                               "a key file is",
	"{'metaAddress':$M,\n'viewingKey':$V":  "line 2: the JSON is cut short",
	"{'metaAddress':$M,'viewingKey':$V,,}": "not valid JSON",
	"{'metaAddress':$M,'viewingKey':$V}]":  "not valid JSON",
	"{'metaAddress':$M,'veiwingKey':$V}":   `no "viewingKey" field: check the spelling of veiwingkey`,
	"{'viewingKey':$V}":                    `no "metaAddress" field`,
	"{$V:$M}":                              `no "metaAddress" field`,
	"{'metaAddress':$M,'viewingKey':1234}": "must be text",
	"{'metaAddress':$M,'viewingKey':$V,'version':2}":                               "upgrade",
	"{'metaAddress':$M,'viewingKey':$V,'ViewingKey':'00'}":                         "given twice",
	"{'metaAddress':$M,'viewingKey':$V,'more':{'metaAddress':$M,'viewingKey':$V}}": "another field holds a meta-address",
	"[{'metaAddress':$M,'viewingKey':$V},{'metaAddress':$M}]":                      "entry 2",
	strings.Repeat("[", 100):                                                       "limit of 8 levels",
}

func TestRefusesWithoutQuotingTheKey(t *testing.T) {
	for text, want := range refused {
		_, err := Parse(fill(text), nobodyToAsk)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), key.ViewingKey[:8]) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestEncryption(t *testing.T) {
	cheap := envelope{MemoryKiB: 64, Passes: 1, Lanes: 1}
	sealed := string(encrypt(Encode(key), "right", cheap))
	if strings.Contains(sealed, key.ViewingKey) || strings.Contains(sealed, "st:xlm:") || sealed == string(encrypt(Encode(key), "right", cheap)) {
		t.Errorf("not sealed afresh: %s", sealed)
	}
	if keys, err := Parse(sealed, given("right")); err != nil || keys[0] != key {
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
	for text := range accepted {
		f.Add(fill(text))
	}
	for text := range refused {
		f.Add(fill(text))
	}
	f.Add(sample(f, "encrypted-keys.json"))
	f.Fuzz(func(t *testing.T, text string) {
		keys, err := Parse(text, nobodyToAsk)
		if (err == nil) == (len(keys) == 0) || err != nil && strings.Contains(err.Error(), key.ViewingKey[:32]) {
			t.Errorf("%d keys, %v", len(keys), err)
		}
	})
}
