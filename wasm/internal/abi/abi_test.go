package abi

import (
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

type idleHost struct{}

func (idleHost) Fetch(_, _, _ uint32, _ []byte) {}
func (idleHost) Cancel(uint32)                  {}
func (idleHost) SetTimer(uint32)                {}
func (idleHost) RunJob(uint32, []byte)          {}
func (idleHost) Deliver(uint32, []byte)         {}
func (idleHost) Now() int64                     { return 1 }
func (idleHost) Random([]byte)                  {}

type instance struct {
	*testing.T
	core *Core
}

func (i instance) call(export string, arg uint32, input string) string {
	i.Helper()
	reply, err := Exports()[export](i.core, arg, []byte(input))
	if err != nil {
		i.Fatalf("%s: %v", export, err)
	}
	return string(reply)
}

func (i instance) refuses(export string, arg uint32, input, words string) {
	i.Helper()
	if _, err := Exports()[export](i.core, arg, []byte(input)); err == nil || !strings.Contains(err.Message, words) {
		i.Errorf("%s: %v, want %q", export, err, words)
	}
}

func keysOf(people ...int) string {
	var list []byte
	for _, person := range people {
		r := devnet.DemoRecipient(person)
		for _, field := range []string{r.MetaAddress, r.ViewingKey} {
			list = append(binary.LittleEndian.AppendUint32(list, uint32(len(field))), field...)
		}
	}
	return string(list)
}

func settingsFor(mode string) string {
	return `{"mode":"` + mode + `","contracts":["` + devnet.Contract + `"],"sources":[{"kind":"rpc","label":"node"}]}`
}

func withInbox(t *testing.T) instance {
	i := instance{t, New(idleHost{})}
	i.call("inbox_open", 0, settingsFor("inbox"))
	i.call("inbox_start", 0, "")
	i.call("add_keys", 0, keysOf(0))
	i.call("inbox_add", 1, `{"recipients":[{"number":0}]}`)
	return i
}

func TestANumberStandsForOneKeyAndIsNeverReused(t *testing.T) {
	i := instance{t, New(idleHost{})}
	numbers := func(people ...int) (got string) {
		for line := range strings.Lines(i.call("add_keys", 0, keysOf(people...))) {
			got += line[:1]
		}
		return got
	}
	first := numbers(0, 1, 0)
	i.call("drop_key", 0, "")
	if second := numbers(1, 0); first != "010" || second != "12" {
		t.Errorf("the numbers were %s and then %s", first, second)
	}
}

func TestCallsOutOfTurnAreRefused(t *testing.T) {
	fresh := instance{t, New(idleHost{})}
	fresh.refuses("tick", 0, "", "no scan has started")
	fresh.refuses("inbox_await", 1, "", "no inbox has started")
	fresh.refuses("inbox_list", 0, "", "no inbox is open")
	fresh.refuses("scan_start", 0, settingsFor("scan"), "no key was given")

	running := withInbox(t)
	running.refuses("scan_start", 0, settingsFor("scan"), "one scan or inbox")
	running.refuses("inbox_open", 0, settingsFor("inbox"), "one scan or inbox")
	running.refuses("drop_key", 0, "", "still in use")
	running.call("inbox_close", 0, "")
	running.refuses("inbox_add", 2, `{"recipients":[{"number":0}]}`, "closed")
}

// In the module, a panic would end the instance.
func TestEveryExportRepliesOrRefusesWhateverItIsGiven(t *testing.T) {
	r := rand.NewChaCha8([32]byte{})
	calls := Exports()
	maps.Copy(calls, NativeCalls())
	for name, export := range calls {
		for _, i := range []instance{{t, New(idleHost{})}, withInbox(t)} {
			for arg, size := range []int{0, 1, 4, 9, 32, 63, 64, 97, 300} {
				input := make([]byte, size)
				_, _ = r.Read(input)
				if reply, err := export(i.core, uint32(arg), input); err != nil && (err.Code == "" || len(reply) > 0) {
					t.Errorf("%s of %d bytes: %q and %+v", name, size, reply, err)
				}
			}
		}
	}
}
