package checkpoint

import (
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
)

func blank() *Checkpoint { return New([]string{"alice", "bob"}, []string{"announcer"}, job.Auto) }

func throughNine(from uint32) string {
	c := blank()
	c.SetNetwork("testnet")
	c.Covered, c.FromTime, c.Mark = span.Span{From: from, To: 9}, 1, event.Mark{Ledger: 9, Time: 45}
	return string(c.Encode())
}

func TestThePublishedExampleReadsBackTheSame(t *testing.T) {
	const example = `{"version":1,"network":"5e9b1ad96965b312","recipients":"818baff7c305b837","contracts":"c3323536fce18307","tags":"auto",` +
		`"fromLedger":1000000,"ledger":1060000,"markLedger":1120959,"markTime":1767830395,"checksum":"37f7a8f6e90fff7f"}`
	c, err := decode(example)
	if err != nil || c.Covered != (span.Span{From: 1_000_000, To: 1_060_000}) || string(c.Encode()) != example {
		t.Fatalf("%+v, %v", c, err)
	}
}

func TestResume(t *testing.T) {
	good := throughNine(5)
	for name, c := range map[string]struct {
		scan          *Checkpoint
		text, refusal string
	}{
		"the same scan":          {blank(), good, ""},
		"keys in another order":  {New([]string{"bob", "alice"}, []string{"announcer"}, job.Auto), good, ""},
		"saved by an editor":     {blank(), "\uFEFF" + good + "\r\n", ""},
		"a start past the tip":   {blank(), throughNine(10), ""},
		"other keys":             {New([]string{"alice"}, []string{"announcer"}, job.Auto), good, "other keys"},
		"other contracts":        {New([]string{"alice", "bob"}, []string{"other"}, job.Auto), good, "other contracts"},
		"other tags":             {New([]string{"alice", "bob"}, []string{"announcer"}, job.Ignore), good, `tags "auto", not "ignore"`},
		"a newer format":         {blank(), `{"version":2}`, "Use a newer stealthscan"},
		"cut short":              {blank(), good[:len(good)-1], "is damaged"},
		"megabytes":              {blank(), good + strings.Repeat(" ", 8<<20), "too large"},
		"an edited ledger":       {blank(), strings.Replace(good, `"ledger":9`, `"ledger":8`, 1), "checksum is wrong"},
		"a range that runs back": {blank(), throughNine(11), "is damaged"},
	} {
		switch err := c.scan.Resume(c.text); {
		case c.refusal == "" && (err != nil || c.scan.Covered.To != 9 || c.scan.FromTime != 1 || c.scan.Mark.Time != 45),
			c.refusal != "" && (err == nil || err.Code != fault.InvalidCheckpoint || !strings.Contains(err.Message, c.refusal) || c.scan.Covered.To != 0):
			t.Errorf("%s: %+v, %v", name, c.scan, err)
		}
	}
}

func TestACheckpointKeepsTheFirstNetworkThatIsNamed(t *testing.T) {
	c := blank()
	if c.SetNetwork(""); c.Network() != "" {
		t.Error("it has a network that no source named")
	}
	c.SetNetwork("testnet")
	if c.SetNetwork(""); c.Network() != Fingerprint("testnet") {
		t.Error("it has not kept its network")
	}
}

func FuzzCheckpoint(f *testing.F) {
	sample := throughNine(5)
	f.Add(sample)
	f.Add(`{"version":2}`)
	f.Fuzz(func(t *testing.T, text string) {
		// No edit of the sample can pass for another checkpoint.
		if c, err := decode(text); err == nil && string(c.Encode()) != sample {
			t.Fatalf("%q reads as %s", text, c.Encode())
		}
	})
}
