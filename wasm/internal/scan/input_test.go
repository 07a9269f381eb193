package scan

import (
	"testing"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
)

func FuzzCheckpoint(f *testing.F) {
	sample, _ := (&checkpoint{network: "n", recipients: "r", contracts: "c", tags: "auto", from: 5, ledger: 9, fromTime: 1, mark: event.Mark{Ledger: 9, Time: 45}}).encode()
	f.Add(string(sample))
	f.Add(`{"version":2}`)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := decodeCheckpoint(text)
		if err != nil {
			return
		}
		// No edit of the sample can pass for another checkpoint.
		if again, _ := c.encode(); string(again) != string(sample) {
			t.Fatalf("%q reads as %s", text, again)
		}
	})
}

func FuzzSettings(f *testing.F) {
	f.Add(`{"sources":[{"kind":"rpc","label":"a"}],"contracts":["CCJLJ2QRBJAAKIG6ELNQVXLLWMKKWVN5O2FKWUETHZGMPAD4MHK7WVWL"],` +
		`"fromLedger":5,"toLedger":9,"tags":"auto","concurrency":3,"after":"0004295396792733696-0000000000","follow":true,"timeoutMs":null}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := readSettings([]byte(text))
		if err == nil && (len(s.Sources) == 0 || len(s.Contracts) == 0 || s.Concurrency < 1 || s.Timeout < 1 || s.To != 0 && s.From > s.To) {
			t.Fatalf("%+v", s)
		}
	})
}
