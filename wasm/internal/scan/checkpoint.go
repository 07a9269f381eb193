package scan

import (
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/json"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel"
	"github.com/stealthscan/stealthscan/wasm/internal/plan"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

const checkpointVersion = 1

// checkpoint says that every match from one ledger through another has been
// taken. docs/guarantees.md specifies its text.
type checkpoint struct {
	network, recipients, contracts string // fingerprints
	tags                           string
	from, ledger                   uint32
	fromTime                       int64
	mark                           event.Mark
}

// fingerprint is a short digest of a set of public values.
func fingerprint(values ...string) string {
	values = slices.Clone(values)
	slices.Sort(values)
	sum := kernel.Sum256([]byte("stealthscan:" + strings.Join(values, "\n")))
	return string(text.AppendHex(nil, sum[:8]))
}

// encode returns the checkpoint's text, and the checksum in it.
func (c *checkpoint) encode() (encoded []byte, checksum string) {
	var out json.Object
	out.Int("version", checkpointVersion)
	out.String("network", c.network)
	out.String("recipients", c.recipients)
	out.String("contracts", c.contracts)
	out.String("tags", c.tags)
	out.IntIfSet("fromTime", c.fromTime)
	out.Int("fromLedger", int64(c.from))
	out.Int("ledger", int64(c.ledger))
	out.IntIfSet("markLedger", int64(c.mark.Ledger))
	out.IntIfSet("markTime", c.mark.Time)
	checksum = fingerprint(string(out.Close()))
	out.String("checksum", checksum)
	return out.Close(), checksum
}

func refuseCheckpoint(why string) *fault.Error {
	return fault.New(fault.InvalidCheckpoint, "the checkpoint "+why+". "+plan.CheckpointRemedy)
}

func decodeCheckpoint(encoded string) (*checkpoint, *fault.Error) {
	var c checkpoint
	var version int64
	var checksum string
	j := &json.Reader{Data: []byte(encoded)}
	for name := range j.Members() {
		switch string(name) {
		case "version":
			version = j.Int()
		case "network":
			c.network = j.Text()
		case "recipients":
			c.recipients = j.Text()
		case "contracts":
			c.contracts = j.Text()
		case "tags":
			c.tags = j.Text()
		case "fromTime":
			c.fromTime = j.Int()
		case "fromLedger":
			c.from = j.Uint32()
		case "ledger":
			c.ledger = j.Uint32()
		case "markLedger":
			c.mark.Ledger = j.Uint32()
		case "markTime":
			c.mark.Time = j.Int()
		case "checksum":
			checksum = j.Text()
		default:
			j.Skip()
		}
	}
	if version > checkpointVersion {
		return nil, fault.New(fault.InvalidCheckpoint, "the checkpoint has format version "+text.Int(version)+". Use a newer stealthscan")
	}
	const remedy = ". Restore it from a copy, or start afresh with a new checkpoint or state file"
	if !j.Finish() || version != checkpointVersion || checksum == "" {
		return nil, fault.New(fault.InvalidCheckpoint, "the checkpoint is damaged, or is something else"+remedy)
	}
	if _, want := c.encode(); checksum != want || c.from == 0 || c.ledger < c.from || c.ledger >= event.MaxLedger {
		return nil, fault.New(fault.InvalidCheckpoint, "the checkpoint is damaged: its checksum is wrong"+remedy)
	}
	return &c, nil
}

// resume takes up an earlier checkpoint, if it was made for the same scan as c.
func (c *checkpoint) resume(encoded string, config *plan.Config) *fault.Error {
	earlier, err := decodeCheckpoint(encoded)
	switch {
	case err != nil:
		return err
	case earlier.recipients != c.recipients:
		return refuseCheckpoint("was made for other keys")
	case earlier.contracts != c.contracts:
		return refuseCheckpoint("was made for other contracts")
	case earlier.tags != c.tags:
		return refuseCheckpoint("was made with tags " + text.Quote(earlier.tags) + ", not " + text.Quote(c.tags))
	}
	*c = *earlier
	config.Mark = earlier.mark
	config.Resume = &plan.Resume{
		From: earlier.from, Complete: earlier.ledger, FromTime: earlier.fromTime,
		OnNetwork: func(passphrase string) bool { return fingerprint(passphrase) == earlier.network },
	}
	return nil
}
