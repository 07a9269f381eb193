package main

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stellar/go-stellar-sdk/strkey"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyring"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

var (
	testSeed      = sha256.Sum256([]byte("a test secret"))
	testSecret    = strkey.MustEncode(strkey.VersionByteSeed, testSeed[:])
	demoSignature = hex.EncodeToString(devnet.DemoSignature(0))
)

func TestKeys(t *testing.T) {
	t.Parallel()
	const message = "Sign this message to generate your Wraith stealth keys.\n\nChain: Stellar\n" +
		"Note: This signature is used for key derivation only and does not authorize any transaction."
	signer, digest := ed25519.NewKeyFromSeed(testSeed[:]), sha256.Sum256([]byte("Stellar Signed Message:\n"+message))
	for _, c := range []struct {
		stdin, signing, hint string
		want                 devnet.Recipient
	}{
		{demoSignature, "sep53", "", demoKey},
		{"\ufeff0x" + strings.ToUpper(demoSignature[:60]+"\r\n"+demoSignature[60:]) + "\r\n", "sep53", "", demoKey},
		{`"` + base64.StdEncoding.EncodeToString(devnet.DemoSignature(0)) + `"`, "sep53", "", demoKey},
		{testSecret + "\n", "sep53", "--signing raw gives", devnet.RecipientOf(ed25519.Sign(signer, digest[:]))},
		{strings.ToLower(testSecret), "raw", "--signing sep53 gives", devnet.RecipientOf(ed25519.Sign(signer, []byte(message)))},
	} {
		path := filepath.Join(t.TempDir(), "keys.json")
		got := invocation{stdin: c.stdin}.run("keys", "--out", path, "--signing", c.signing).
			expect(t, exit.OK, "256-fold", c.hint).without(t, c.want.ViewingKey).without(t, testSecret)
		var written devnet.Recipient
		check(t, json.Unmarshal([]byte(readFile(path)), &written))
		if written != c.want || got.stdout != c.want.MetaAddress+"\n" {
			t.Errorf("%q gave %s", c.stdin, got.stdout)
		}
		if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("mode %v", info.Mode())
		}
	}
}

func TestKeysRefuses(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "keys.json")
	for stdin, want := range map[string]string{
		"":                      "no signature",
		testSecret[:55] + "0":   "checksum",
		demoSignature[:127]:     "127 characters",
		demoSignature[:86]:      "86 characters",
		demoKey.ViewingKey:      "64 characters",
		strings.Repeat("G", 56): "public",
	} {
		invocation{stdin: stdin}.run("keys", "--out", path).expect(t, exit.BadInput, want).without(t, testSecret[:16]).without(t, demoSignature[:16])
	}
	invocation{stdin: demoSignature}.run("keys", "--out", path, "--encrypt").expect(t, exit.BadInput, keyring.PassphraseVariable)
	if _, err := os.Stat(path); err == nil {
		t.Error("a refusal left a file")
	}
	existing := writeFile(t, "mine")
	if (invocation{stdin: demoSignature}).run("keys", "--out", existing).expect(t, exit.BadInput, "never overwritten"); readFile(existing) != "mine" {
		t.Error("a file was overwritten")
	}
}

func TestAnEncryptedKeyFileScans(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.keys = filepath.Join(t.TempDir(), "keys.json")
	invocation{demoSignature, map[string]string{keyring.PassphraseVariable: " open sesame"}}.run("keys", "--encrypt", "--out", w.keys).expect(t, exit.OK)
	outcome{stdout: readFile(w.keys)}.expect(t, exit.OK)
	stealthscan(w.scan("--passphrase-file", writeFile(t, " open sesame\r\n"))...).expect(t, exit.OK).found(t, w.Payments)
	stealthscan(w.scan()...).expect(t, exit.BadInput, "--passphrase-file")
}

func TestAnAddressIsFoundByItsRecipient(t *testing.T) {
	t.Parallel()
	var made host.Announcement
	got := stealthscan("address", "--json", strings.ToUpper(demoKey.MetaAddress[:70]), strings.ToUpper(demoKey.MetaAddress[70:])).expect(t, exit.OK, "256-fold")
	check(t, json.Unmarshal([]byte(got.stdout), &made))
	w := newWorld(t)
	w.Chain.Add(devnet.Announcement{
		Scheme: made.SchemeID, EphemeralPubKey: [32]byte(made.EphemeralPubKey), Metadata: made.Metadata,
		StealthKey: [32]byte(strkey.MustDecode(strkey.VersionByteAccountID, made.StealthAddress)),
	}.At(devnet.Position{Ledger: w.Chain.Advance(1), Tx: 1}))
	if found := stealthscan(w.scan("--tags", "public")...).expect(t, exit.OK); !strings.Contains(found.stdout, made.StealthAddress) {
		t.Errorf("%s was not found", made.StealthAddress)
	}
	if again := stealthscan("address", demoKey.MetaAddress).expect(t, exit.OK); !strings.HasPrefix(again.stdout, "stealth address  G") {
		t.Errorf("got %s", again.stdout)
	} else {
		again.without(t, made.StealthAddress)
	}
}

func TestAddressWithTheLegacyTag(t *testing.T) {
	t.Parallel()
	stealthscan("address", demoKey.MetaAddress).expect(t, exit.OK, "use --tag legacy")
	stealthscan("address", "--tag=auto", demoKey.MetaAddress).expect(t, exit.BadInput, "public, legacy")
	w := newWorld(t)
	// One public tag in 256 is also the legacy one, so it takes a few to tell them apart.
	for range 4 {
		var made host.Announcement
		got := stealthscan("address", "--json", "--tag=legacy", demoKey.MetaAddress).expect(t, exit.OK, "1.4.5").without(t, "256-fold")
		check(t, json.Unmarshal([]byte(got.stdout), &made))
		w.Chain.Add(devnet.Announcement{
			Scheme: made.SchemeID, EphemeralPubKey: [32]byte(made.EphemeralPubKey), Metadata: made.Metadata,
			StealthKey: [32]byte(strkey.MustDecode(strkey.VersionByteAccountID, made.StealthAddress)),
		}.At(devnet.Position{Ledger: w.Chain.Advance(1), Tx: 1}))
		if found := stealthscan(w.scan("--tags", "legacy")...).expect(t, exit.OK); made.SchemeID != 1 || !strings.Contains(found.stdout, made.StealthAddress) {
			t.Errorf("%+v was not found", made)
		}
	}
}

func TestKeysRestoresAProfileAndShowsTheChecksum(t *testing.T) {
	t.Parallel()
	const id = "550e8400-e29b-41d4-a716-446655440000"
	keys := func(stdin, profile string) outcome {
		return invocation{stdin: stdin}.run("keys", "--signing", "raw", "--profile", profile, "--out", filepath.Join(t.TempDir(), "keys.json"))
	}
	for profile, suffix := range map[string]string{id: "\n\nProfile: " + id, " " + strings.ToUpper(id): "\n\nProfile: " + id, "default": ""} {
		want := devnet.RecipientOf(ed25519.Sign(ed25519.NewKeyFromSeed(testSeed[:]), []byte(host.SigningMessage+suffix))).MetaAddress
		checked := must(host.WithChecksum(want))
		same(t, keys(testSecret, profile).expect(t, exit.OK, checked).stdout, want+"\n")
		stealthscan("address", checked).expect(t, exit.OK)
		stealthscan("address", strings.ToUpper(checked[:70])+checked[70:]).expect(t, exit.BadInput, "checksum")
	}
	keys(testSecret, "Savings").expect(t, exit.BadInput, "not its name")
	keys(demoSignature, id).expect(t, exit.BadInput, "needs an S… secret")
}
