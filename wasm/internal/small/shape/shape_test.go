package shape

import (
	"bytes"
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"testing"
)

// Each shape is some fixed text, a digit, and base64 whose first byte is fixed. Every value of every byte is tried.
func TestFitAgreesWithAPlainCheck(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for size := 2; size < 40; size++ {
		raw := make([]byte, size)
		_, _ = random.Read(raw)
		head := "a fixed text of some length"[:13+size%14]
		digits := base64.StdEncoding.AppendEncode(nil, raw)
		sample := slices.Concat([]byte(head+"5"), digits)
		var s Shape
		s.Reset(sample)
		s.Allow(len(head), 1, '0', '9')
		s.Free(s.Decode(len(head)+1, digits, raw)+1, size-1)

		data, decoded := append(slices.Clone(sample), bytes.Repeat([]byte{0xff}, Slack)...), make([]byte, s.DecodedLen()+Slack)
		if s.Fit(data[:len(data)-1], decoded) || s.Fit(data, decoded[1:]) {
			t.Fatal("it fitted with too little slack")
		}
		for at := range sample {
			for c := range 256 {
				data[at] = byte(c)
				want, err := base64.StdEncoding.AppendDecode(nil, data[len(head)+1:len(sample)])
				fits := string(data[:len(head)]) == head && data[len(head)]-'0' < 10 && err == nil && len(want) == size && want[0] == raw[0]
				if got := s.Fit(data, decoded); got != fits || fits && !bytes.Equal(decoded[:size], want) {
					t.Fatalf("%q: fit is %v, and decoded %x", data, got, decoded)
				}
			}
			data[at] = sample[at]
		}
	}
}

func TestNoRangeAllowsABackslash(t *testing.T) {
	for at := 4; at < 50; at++ {
		var s Shape
		data := bytes.Repeat([]byte{'A'}, 50+Slack)
		s.Reset(data[:50])
		s.Allow(4, 46, '#', '~')
		s.Decode(0, data[:4], []byte{0, 0, 0})
		before := s.Fit(data, make([]byte, 64))
		if data[at] = '\\'; !before || s.Fit(data, make([]byte, 64)) {
			t.Fatal(at)
		}
	}
}
