package engine

import (
	"bytes"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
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
	if _, err := trapped.invoke("derive_keys", 0, 1<<20); err == nil {
		t.Fatal("it did not trap")
	}
	if keys, err := other.Call("derive_keys", 0, bytes.Repeat([]byte{1}, 64)); err != nil || len(keys) != 192 {
		t.Fatal(err)
	}
}
