package usertext

import (
	"crypto/rand"
	"strings"
	"testing"
)

func TestReadsEveryEncoding(t *testing.T) {
	for saved, want := range map[string]string{
		"{é": "{é", "\ufeff{é": "{é", "\xff\xfe{\x00\xe9\x00": "{é", "\xfe\xff\x00{\x00\xe9": "{é", "{\x00}\x00": "{}", "\x00{\x00}": "{}",
	} {
		if got, err := Read(strings.NewReader(saved), 6); got != want || err != nil {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
}

func TestStopsAtTheLimit(t *testing.T) {
	if _, err := Read(rand.Reader, 2048); err == nil || !strings.Contains(err.Error(), "2 KiB") {
		t.Errorf("endless input gave %v", err)
	}
}

func TestWord(t *testing.T) {
	if got := Word("\u200b “ab\r\n cd\u00a0”\n"); got != "abcd" {
		t.Errorf("got %q", got)
	}
}
