package host_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func TestReadKeyFile(t *testing.T) {
	alice, bob := host.Key(devnet.DemoRecipient(0)), host.Key(devnet.DemoRecipient(1))
	file := fmt.Sprintf("\ufeff{\"name\": \"shop\", \"metaAddress\": %q, \"viewing_key\": %q}\r\n{\"metaAddress\": %q, \"viewingScalarHex\": %q}",
		alice.MetaAddress, alice.ViewingKey, bob.MetaAddress, bob.ViewingKey)
	keys, names, err := host.ReadKeyFile(strings.NewReader(file))
	if err != nil || !slices.Equal(keys, []host.Key{alice, bob}) || !maps.Equal(names, map[string]string{alice.MetaAddress: "shop"}) {
		t.Errorf("%d keys, named %v: %v", len(keys), names, err)
	}
	for file, want := range map[string]string{file[:50]: "cut short", strings.Replace(file, alice.ViewingKey, bob.ViewingKey, 1): "does not belong", `{"kdf": "argon2id", "ciphertext": "00"}`: "sealed"} {
		if _, _, err := host.ReadKeyFile(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAJSONLogHasNoKey(t *testing.T) {
	key := host.Key(devnet.DemoRecipient(0))
	var log bytes.Buffer
	slog.New(slog.NewJSONHandler(&log, nil)).Info("", "key", key, "pointer", &key, "stringer", fmt.Stringer(key).String(),
		"options", host.Options{Keys: []host.Key{key}}, "stream", host.StreamOptions{Keys: []host.Key{key}})
	if strings.Contains(log.String(), key.ViewingKey) || strings.Count(log.String(), "host.Key{…}") != 3 {
		t.Error(log.String())
	}
}
