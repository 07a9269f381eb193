package keyfile

import (
	"encoding/json"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

var alice, bob = devnet.DemoRecipient(0), devnet.DemoRecipient(1)

// fill turns $A and $a into Alice's meta-address and viewing key, $B and $b into Bob's, and ' into ".
var fill = strings.NewReplacer("$A", `"`+alice.MetaAddress+`"`, "$a", `"`+alice.ViewingKey+`"`,
	"$B", `"`+bob.MetaAddress+`"`, "$b", `"`+bob.ViewingKey+`"`, "'", `"`).Replace

// read gives each entry as A, B, or the kind of its seal, and then any name.
func read(t *testing.T, file string) (found []string, problem string) {
	list, problem := Read([]byte(file), false)
	if problem != "" {
		return nil, problem
	}
	var entries []struct{ MetaAddress, ViewingKey, Name, Sealed string }
	if err := json.Unmarshal(list, &entries); err != nil {
		t.Fatalf("%q gave %s: %v", file, list, err)
	}
	for _, e := range entries {
		who := map[string]string{alice.MetaAddress + alice.ViewingKey: "A", bob.MetaAddress + bob.ViewingKey: "B"}[e.MetaAddress+e.ViewingKey]
		found = append(found, strings.TrimSpace(who+e.Sealed+" "+e.Name))
	}
	return found, ""
}

const sealedKit = "{'version':1,'salt':'00ff','iv':'000102030405060708090a0b','iterations':100000,'ciphertext':'000102030405060708090a0b0c0d0e0f10'}"

var accepted = [][]string{
	{"{'metaAddress':$A,'viewingKey':$a}", "A"},
	{"```json\n[ // Al's\n{'url':'a://b#c\\',]','metaAddress':$A,'viewingKey':$a, # old\n},\n]\n```", "A"},
	{"\r\n{\r\n\u00a0'viewingKey' : $a,\r\n\t'metaAddress':\u200b$A}\r\n\x1a", "A"},
	{"{'MetaAddress':$A,'viewing_key':$a,'version':'1'}", "A"},
	{"{'metaAddress':$A,'viewingKey':$a,'version':1.0}", "A"},
	{"{'metaAddress':$A,'viewingKey':$a,'version':null}", "A"},
	{"{'metaAddress':$A,'viewingKey':$a,'name':'shop','tags':[{'a':null}]}", "A shop"},
	{"{'metaAddress':$A,'viewingKey':$a,'name':12345678901234567890}", "A 12345678901234567890"},
	{"{'metaAddress':$A,'viewingKey':$a,'viewingKey':$a}", "A"},
	{"{'metaAddress':$A,'viewingKey':$a,'deep':" + strings.Repeat("[", 99) + strings.Repeat("]", 99) + "}", "A"},

	// Nobody goes unscanned.
	{"[{'metaAddress':$A,'viewingKey':$a},{'metaAddress':$B,'viewingKey':$b}]", "A", "B"},
	{"{'metaAddress':$A,'viewingKey':$a}\n\ufeff[{'metaAddress':$B,'viewingKey':$b}]", "A", "B"},
	{"{'name':'al','metaAddress':$A,'viewingKey':$a,'metaAddress':$B,'viewingKey':$b}", "A", "B"},
	{"{'metaAddress':$A,'viewingKey':$a,'more':{'name':'bob','metaAddress':$B,'viewingKey':$b}}", "B bob", "A"},
	{"{'keys':[{'metaAddress':$A,'viewingKey':$a},{'metaAddress':$B,'viewingKey':$b}]}", "A", "B"},
	{"{'metaAddress':$A,'viewingKey':$a,'oldAddress':$B,'oldKey':$b}", "A", "B"},
	{"{'metaAddress':$A,'viewingKey':$a,'others':{$B:$b}}", "A", "B"},
	{"{'metaAddress':$B,'viewingKey':$b," + sealedKit[1:], "kit", "B"},

	// These are no recipients.
	{"{'metaAddress':$A,'viewingKey':$a,'vault':" + sealedKit + "}", "A"},
	{"{'metaAddress':$A,'viewingKey':$a,'contacts':[{'name':'bob','metaAddress':$B}]}", "A"},
	{"{'metaAddress':$A,'viewingKey':$a,'evm':{'metaAddress':'st:eth:0x02','viewingKey':'0x03'}}", "A"},

	{"{'version':1,'chain':'stellar','metaAddress':$A,'viewingScalarHex':$a,'spendingScalarHex':$b,'createdAt':'2026-01-01','labels':{'G':'rent'}}", "A"},
	{sealedKit + "{'metaAddress':$B,'viewingKey':$b}", "kit", "B"},
	{"{'version':1,'kdf':'argon2id','nonce':'00','ciphertext':'00'}", "file"},
}

func TestFindsEveryRecipient(t *testing.T) {
	for _, c := range accepted {
		if found, problem := read(t, fill(c[0])); !slices.Equal(found, c[1:]) {
			t.Errorf("%q: got %q, %s", c[0], found, problem)
		}
	}
}

func TestKeepsNoSpendingKey(t *testing.T) {
	list, problem := Read([]byte(fill("{'metaAddress':$A,'viewingScalarHex':$a,'spendingScalarHex':$b}")), true)
	if want := fill("[{'metaAddress':$A,'viewingKey':$a}]"); string(list) != want {
		t.Errorf("got %s, %s", list, problem)
	}
}

var refused = [][2]string{
	{"", "is empty"},
	{"[]", "is empty"},
	{"\x89PNG\r\n\x1a\n", "such as a picture"},
	{`{\rtf1\ansi`, "rich text"},
	{"$a", "something else"},
	{alice.ViewingKey, "something else"},
	{"[null]", "something else"},
	{"{'metaAddress':$A,\n'viewingKey':$a", "line 2: the JSON is cut short"},
	{"{'metaAddress':$A,'viewingKey':$a,,}", "not valid JSON"},
	{"{'metaAddress':$A,'viewingKey':$a}]", "not valid JSON"},
	{"{'metaAddress':$A,'veiwingKey':$a}", `no "viewingKey" field: check the spelling of veiwingkey`},
	{"{'viewingKey':$a}", `no "metaAddress" field`},
	{"{$a:$A}", `no "metaAddress" field`},
	{"{'metaAddress':$A,'viewingKey':1234}", "must be text"},
	{"{'metaAddress':$A,'viewingKey':$a,'version':2}", "upgrade"},
	{"{'metaAddress':$A,'viewingKey':$a,'ViewingKey':$b}", "given twice"},
	{"[{'metaAddress':$A,'viewingKey':$a},{'metaAddress':$B}]", "entry 2"},
	{"{'keys':[{'metaAddress':$A,'viewingKey':$a}," + sealedKit + "]}", "encrypted inside another object"},
	{"{'ciphertext':'ff'," + sealedKit[1:], "given twice"},
	{strings.Repeat("{'name':", 10_002), "limit of 10"},
	{strings.Replace(sealedKit, "100000", "4000000000", 1), "iterations must be"},
	{strings.Replace(sealedKit, "'iv':'00", "'iv':'", 1), "damaged"},
}

func TestRefusesWithoutQuotingAKey(t *testing.T) {
	for _, c := range refused {
		if _, problem := read(t, fill(c[0])); !strings.Contains(problem, c[1]) || strings.Contains(problem, alice.ViewingKey[:8]) {
			t.Errorf("%q: got %q, want %q", c[0], problem, c[1])
		}
	}
	if _, problem := Read([]byte(fill(sealedKit)), true); !strings.Contains(problem, "encrypted twice") {
		t.Errorf("a seal within a seal gave %q", problem)
	}
}

// The module frees nothing during a call, so what is allocated is what it takes.
func TestMemoryFollowsTheSize(t *testing.T) {
	const size, mostPerByte = 1 << 20, 12
	for _, unit := range []string{"[", "{},", "0,", "'',", "{'a':", "{'name':", "{'name':0},", "{'viewingKey':'','a':", "{'viewingKey':''},", "$a,", "$B,"} {
		file := []byte(fill("{'metaAddress':$A,'viewingKey':$a,'x':[") + strings.Repeat(fill(unit), size/len(fill(unit))))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		Read(file, false)
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > mostPerByte*size {
			t.Errorf("%s took %d bytes for each", unit, (after.TotalAlloc-before.TotalAlloc)/size)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range accepted {
		f.Add(fill(c[0]))
	}
	for _, c := range refused {
		f.Add(fill(c[0]))
	}
	f.Fuzz(func(t *testing.T, file string) {
		found, problem := read(t, file)
		if (problem == "") == (len(found) == 0) || strings.Contains(problem, alice.ViewingKey[:32]) {
			t.Errorf("%q, %s", found, problem)
		}
	})
}
