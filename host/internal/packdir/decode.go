package packdir

import (
	"encoding/json"
	"errors"

	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm"
)

// ErrNewer matches the cause of a DamagedError whose file is whole, but of a later format.
var ErrNewer = errors.New("the format is newer")

var errMalformedReply = errors.New("the core's reply is malformed")

// refusal is the core's reason why a file cannot be used.
type refusal struct{ Code, Message string }

func (r *refusal) Error() string { return r.Message }

// Is lets errors.Is find ErrNewer.
func (r *refusal) Is(target error) bool { return target == ErrNewer && r.Code == packformat.NewerCode }

// decodeManifest has the core check and read a manifest.
func decodeManifest(text []byte) (*packformat.Manifest, error) {
	reply, err := callCore(packformat.ReadManifestCall, 0, text)
	if err != nil {
		return nil, err
	}
	manifest, ok := packformat.DecodeManifestReply(reply)
	if !ok {
		return nil, errMalformedReply
	}
	return manifest, nil
}

// decodePack has the core check and read a pack, whose manifest has so many contracts.
func decodePack(pack []byte, entry packformat.Entry, contracts int) ([]wire.Row, error) {
	reply, err := callCore(packformat.ReadPackCall, uint32(contracts), packformat.EncodePackInput(entry, pack))
	if err != nil {
		return nil, err
	}
	r := wire.NewReader(reply)
	rows := r.Rows()
	if !r.OK() {
		return nil, errMalformedReply
	}
	return rows, nil
}

// callCore makes one call of a new native core. The calls that read packs use no import.
func callCore(name string, arg uint32, input []byte) ([]byte, error) {
	reply, ok := wasm.NewCore(nil).Call(name, arg, input)
	if ok {
		return reply, nil
	}
	reason := new(refusal)
	if err := json.Unmarshal(reply, reason); err != nil {
		return nil, errMalformedReply
	}
	return nil, reason
}
