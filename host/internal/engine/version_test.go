package engine

import (
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
)

func TestAModuleOfAnotherReleaseIsRefused(t *testing.T) {
	// (module (func (export "version") (result i32) i32.const 1001))
	const stale = "\x00asm\x01\x00\x00\x00" + "\x01\x05\x01\x60\x00\x01\x7f" + "\x03\x02\x01\x00" +
		"\x07\x0b\x01\x07version\x00\x00" + "\x0a\x07\x01\x05\x00\x41\xe9\x07\x0b"
	code := &compiled{cacheDir: "stale"}
	if err := code.compile([]byte(stale), wazero.NewRuntimeConfig()); err != nil {
		t.Fatal(err)
	}
	inUse[code.cacheDir] = code
	_, err := (&wazeroEngine{cacheDir: code.cacheDir}).Instantiate(nil)
	if err == nil || !strings.Contains(err.Error(), "of release 0.1.1, not") {
		t.Fatal(err)
	}
}
