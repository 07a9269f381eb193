package json

import (
	"bytes"
	library "encoding/json"
	"math/big"
	"strings"
	"testing"
	"unicode/utf8"
)

var samples = []string{
	`{"a":[1,-2.5e+3,true,false,null,"x"],"b":{}}`, ` [ ] `, `"\u0041\ud83d\ude00\ud83dx\ud83d\u0041\/\b\f\n\r\t\\\""`, `"plain text, longer than a word"`,
	`0`, `-0`, `1000100`, `1.0001e6`, `10.50`, `100e-2`, `1e17`, `1e18`, `999999999999999999`, `0e999999999999999999999`, `"1767225600"`, `"12x"`, `""`,
	`01`, `1.`, `.5`, `1e`, `-`, `+1`, `[1,]`, `{"a"}`, `{"a":1,}`, `[1 2]`, `tru`, `nul1`, `"\x"`, `"\u12g4"`, "\"a\nb\"", `"open`, `{} {}`, ``, "\x00",
}

// FuzzReader compares every way of reading a value with encoding/json.
func FuzzReader(f *testing.F) {
	for _, sample := range samples {
		f.Add([]byte(sample))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = append(data, ' ') // a number at the very end might go on
		r := &Reader{Data: data}
		r.Skip()
		if r.Status == TooDeep {
			return
		}
		end := r.Pos
		valid := r.Finish()
		if valid != library.Valid(data) {
			t.Fatalf("%q: valid is %v", data, valid)
		}
		for cut := max(end-40, 0); valid && cut < end; cut++ {
			r.Reset(data[:cut])
			if r.Skip(); r.Status != Short {
				t.Fatalf("%q, which is cut short, has status %d", data[:cut], r.Status)
			}
		}

		var want string
		r.Reset(data)
		got := r.Text()
		if ok := library.Unmarshal(data, &want) == nil; ok != r.Finish() || ok && utf8.Valid(data) && got != want {
			t.Fatalf("%q reads as %q, want %q", data, got, want)
		}

		if trimmed := string(bytes.TrimSpace(data)); valid && len(trimmed) < 30 && strings.ContainsAny(trimmed[:1], "-0123456789") {
			if _, exponent, _ := strings.Cut(strings.ToLower(trimmed), "e"); len(exponent) > 4 {
				return
			}
			exact, _ := new(big.Rat).SetString(trimmed)
			fits := exact.IsInt() && exact.Num().CmpAbs(big.NewInt(1e18)) < 0
			r.Reset(data)
			if n := r.Int(); fits != r.Finish() || fits && n != exact.Num().Int64() {
				t.Fatalf("%q reads as %d", data, n)
			}
		}
	})
}

func TestNestingIsBounded(t *testing.T) {
	for depth, want := range map[int]Status{MaxDepth: OK, MaxDepth + 1: TooDeep} {
		r := &Reader{Data: []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth))}
		if r.Skip(); r.Status != want {
			t.Errorf("depth %d has status %d", depth, r.Status)
		}
	}
}

func FuzzObject(f *testing.F) {
	f.Add("a \"quoted\" \\ \n \x00 é", int64(-5))
	f.Fuzz(func(t *testing.T, text string, number int64) {
		var out Object
		out.String("text", text)
		out.Int("number", number)
		var got struct {
			Text   string
			Number int64
		}
		if err := library.Unmarshal(out.Close(), &got); err != nil || got.Number != number || utf8.ValidString(text) && got.Text != text {
			t.Fatalf("%s: %v", out.Close(), err)
		}
	})
}
