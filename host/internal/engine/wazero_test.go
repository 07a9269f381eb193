package engine

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func instantiate(t *testing.T) *wazeroInstance {
	root, err := os.UserCacheDir()
	if err != nil {
		root = t.TempDir()
	}
	engine, err := Wazero(filepath.Join(root, "stealthscan"))
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	instance, err := engine.Instantiate(nil)
	if err != nil {
		t.Fatal(err)
	}
	return instance.(*wazeroInstance)
}

func TestNoKeySurvivesGrowingOrClosing(t *testing.T) {
	instance, seed := instantiate(t), []byte("a viewing seed of thirty-two b..")
	basePoint, _ := hex.DecodeString("5866666666666666666666666666666666666666666666666666666666666666")
	memory := func() []byte {
		data, _ := instance.module.Memory().Read(0, instance.module.Memory().Size())
		return data
	}
	if _, err := instance.Call("load_raw_key", 0, append(basePoint, seed...)); err != nil {
		t.Fatal(err)
	}
	small := memory()
	if _, err := instance.Call("derive_keys", 0, make([]byte, 3*len(small))); !errors.As(err, new(Refusal)) {
		t.Fatal(err)
	}
	large := memory()
	if bytes.Contains(small, seed) || !bytes.Contains(large, seed) {
		t.Fatal("the key did not move with the memory")
	}
	if instance.Close(); bytes.Contains(large, seed) {
		t.Fatal("the key outlived the instance")
	}
}

func TestATrapHarmsOneInstance(t *testing.T) {
	trapped, other := instantiate(t), instantiate(t)
	defer trapped.Close()
	defer other.Close()
	// The input buffer is smaller than this says, so the module panics.
	if _, err := trapped.invoke("derive_keys", 0, 1<<20); err == nil || !strings.HasSuffix(err.Error(), "panic: slice bounds out of range") {
		t.Fatalf("got %v", err)
	}
	starved := instantiate(t)
	defer starved.Close()
	if _, err := starved.invoke("input", math.MaxUint32, 0); err == nil || !strings.HasSuffix(err.Error(), "panic: out of memory") {
		t.Fatalf("got %v", err)
	}
	if keys, err := other.Call("derive_keys", 0, bytes.Repeat([]byte{1}, 64)); err != nil || len(keys) != 192 {
		t.Fatal(err)
	}
}

func TestTheCodeIsFreedWithItsLastUser(t *testing.T) {
	first, second := instantiate(t), instantiate(t)
	first.Close()
	first.Close()
	if _, err := second.Call("use_scalar_ladder", 0, nil); err != nil || len(inUse) != 1 {
		t.Fatalf("%d are in use: %v", len(inUse), err)
	}
	if second.Close(); len(inUse) != 0 {
		t.Error("the code outlived its users")
	}
}
