//go:build slow

package randomprograms

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// prelude has what every program uses. Nothing in a program can panic, and no expression has a side effect, so it has one result.
const prelude = `package main

type record struct {
	small int8
	words [3]uint64
	half  uint16
	text  string
	link  *uint64
}

type mixer interface{ mix(uint64) uint64 }

type offset uint32

func (o offset) mix(n uint64) uint64  { return n*3 + uint64(o) }
func (r *record) mix(n uint64) uint64 { return n ^ r.words[n%3] + uint64(r.small) }

var (
	sum         uint64
	empty, kept string
	shared      record
)

//go:noinline
func note(n uint64) { sum = (sum^n)*0x100000001b3 + sum>>29 }

//go:noinline
func digest(text string) (n uint64) {
	for i := range len(text) {
		n = n*131 + uint64(text[i])
	}
	return n
}

//go:noinline
func bump(p *uint64, by uint64) { *p += by }

//go:noinline
func fill(words []uint64, n uint64) {
	for i := range words {
		words[i] ^= n + uint64(i)
	}
}

//go:noinline
func changed(r record, n uint64) record { r.words[n%3] += n; r.half++; return r }

//go:noinline
func split(n uint64) (int8, uint32, bool, float64) { return int8(n), uint32(n >> 7), n&4 == 0, float64(n & 0xfff) }

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func upTo(count uint64) func(func(uint64) bool) {
	return func(yield func(uint64) bool) {
		for i := uint64(0); i < count && yield(i); i++ {
		}
	}
}
`

// These are the forms that a program is made of. In each, $n is a number, $c a condition, $t a text,
// $v a place for a number, $w the name of a type of integer, $f an earlier function, and $s some statements.
var forms = map[byte][]string{
	'n': {
		"($n + $n)", "($n - $n)", "($n * $n)", "($n ^ $n)", "($n & $n)", "($n &^ $n)", "($n << ($n & 70))", "($n >> ($n & 70))", "($n / ($n | 1))",
		"uint64($w($n))", "uint64($w($n) * $w($n))", "uint64($w($n) >> ($n & 7))", "uint64($w($n) % ($w($n)&63 | 1))", "uint64(float64($n&0xffff) * 0.75)",
		"pick($c, $n, $n)", "max($n, $n)", "digest($t)", "m.mix($n)", "changed(r, $n).words[1]", "uint64(len(list))", "uint64(r.small)", "uint64(shared.half)",
	},
	'c': {"($n < $n)", "($w($n) >= $w($n))", "($n&3 == 0)", "($t < $t)", "($t == $t)", "($c && $c)", "($c || !$c)", "(r.words == array)"},
	't': {"(empty + string(bytes[:$n%5]))", "(string(bytes[$n%4:]) + empty)", "($t + $t)", "pick($c, $t, $t)", "string(bytes[:])"},
	's': {
		"$v = $n", "$v += $n", "a, b = b, $n", "note($n)", "bump(&$v, $n)", "p = &$v", "p = pick($c, p, &$v)",
		"fill(array[$n%3:], $n)", "fill(r.words[:$n%4], $n)", "array = r.words", "copy(array[:], list)", "clear(array[1:])", "list = append(list[:min(len(list), 9)], $n)",
		"r = changed(r, $n)", "r, shared = changed(shared, $n), r", "r.small, r.half = int8($n), uint16($n)", "r.link = &shared.words[0]; *r.link ^= $n",
		"bytes[$n%4] = byte($n)", "text = cut($t)", "kept = empty + string(bytes[:1+$n%4])", "r.text = cut($t)", "note(digest(kept))",
		"m = offset($n)", "{ other := changed(r, $n); m = &other }", "if o, is := m.(offset); is { b += uint64(o) }",
		"{ w, x, y, z := split($n); a, b = pick(y, uint64(w), uint64(x)), uint64(z) }", "{ x, y := $f($n, cut($t)); a, text = x, y }",
		"if $c { $s } else { $s }", "if $c && $c { return $n, text }", "switch $n % 4 { case 0: $s; fallthrough; case 1: $s; default: $s }",
		"for i := range $n % 4 { a += i; $s; if $c { continue }; $s }", "for i := range upTo($n % 4) { b ^= i; $s; if $c { break } }",
		"for i, word := range array { note(word + uint64(i)); $s }", "func() { $v ^= $n; note($n) }()", "func() { defer bump(&$v, $n); note($n) }()",
	},
}

// leaves are the forms that hold no other.
var leaves = map[byte][]string{
	'n': {"a", "b", "*p", "array[a%3]", "r.words[b%3]", "uint64(bytes[1])", "(a + 255)", "(b ^ 0x10370000)"},
	'c': {"(a < b)", "(a&1 == 0)"},
	't': {"text", "kept", "empty", "r.text", `"text"`},
	'v': {"a", "b", "*p", "array[b%3]", "array[1]", "r.words[a%3]", "r.words[2]", "shared.words[1]"},
	's': {"note(a)", "b++"},
}

var widths = []string{"int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"}

type generator struct {
	*rand.Rand
	strings.Builder
	// callees are the functions that the current one may call.
	callees []string
}

func (g *generator) write(kind byte, depth int) {
	choices := forms[kind]
	switch {
	case kind == 'f':
		choices = g.callees
	case depth <= 0 || choices == nil || kind != 's' && g.IntN(3) == 0:
		choices = leaves[kind]
	}
	// One form has one type of integer.
	form := strings.ReplaceAll(choices[g.IntN(len(choices))], "$w", widths[g.IntN(len(widths))])
	for form != "" {
		literal, rest, _ := strings.Cut(form, "$")
		g.WriteString(literal)
		if form = rest; rest != "" {
			g.write(rest[0], depth-1)
			form = rest[1:]
		}
	}
}

func (g *generator) function(name string) {
	fmt.Fprintf(g, `
//go:noinline
func %s(a uint64, text string) (uint64, string) {
	b, array, bytes := a*7, [3]uint64{a, 1, 2}, [4]byte{byte(a), 'b', byte(a >> 8), 'd'}
	r, p, list, m := record{half: uint16(a)}, &b, []uint64(nil), mixer(offset(1))
`, name)
	for range 3 + g.IntN(10) {
		g.write('s', 1+g.IntN(3))
		g.WriteString("\n")
	}
	g.WriteString("note(*p + array[0] + array[2] + r.words[1] + m.mix(b) + uint64(len(list)) + uint64(bytes[2]) + digest(r.text))\nreturn a, text\n}\n")
}

// programs returns a package whose function run gives the result of the program of each seed.
func programs(first, count uint64) string {
	var source, cases strings.Builder
	source.WriteString(prelude)
	for seed := first; seed < first+count; seed++ {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 0)), callees: []string{"leaf"}}
		for level := range 4 {
			name := fmt.Sprintf("program%d_%d", seed, level)
			g.function(name)
			g.callees = append(g.callees, name)
		}
		source.WriteString(g.String())
		fmt.Fprintf(&cases, "case %d:\nparts = append(parts, %s)\n", seed, strings.Join(g.callees, ", "))
	}
	fmt.Fprintf(&source, `
func cut(text string) string { return text[:min(len(text), 40)] }

func leaf(n uint64, text string) (uint64, string) { return n + 1, text }

func run(seed uint64) uint64 {
	sum, kept, shared = seed, "", record{}
	var parts []func(uint64, string) (uint64, string)
	switch seed {
	%s}
	for range 3 {
		for _, part := range parts {
			n, text := part(sum, "start")
			note(n + digest(text) + digest(kept) + digest(shared.text))
		}
	}
	return sum
}
`, &cases)
	return source.String()
}
