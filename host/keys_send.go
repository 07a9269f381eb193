package host

// keysTagKind says which view tag a sender announces. It is the argument of the core's send.
type keysTagKind uint32

// These are the tags that the core can make.
const (
	keysPublicTag keysTagKind = 0
	keysLegacyTag keysTagKind = 1
)

// keysPayment is a fresh stealth address, with what its sender must announce.
type keysPayment struct {
	SchemeID       uint32
	StealthAddress string
	EphemeralKey   []byte
	ViewTag        byte
}

// keysSend derives a fresh stealth address for a meta-address.
func keysSend(metaAddress string, kind keysTagKind) (keysPayment, error) {
	// The reply of send starts with the ephemeral key and the stealth key.
	const (
		tagAt     = 2 * keySize
		schemeAt  = tagAt + 1
		addressAt = schemeAt + 1
	)
	publicKeys, err := callCore("decode_meta_address", 0, []byte(metaAddress))
	if err != nil {
		return keysPayment{}, err
	}
	reply, err := callCore("send", uint32(kind), publicKeys)
	if err != nil {
		return keysPayment{}, err
	}
	return keysPayment{
		SchemeID:       uint32(reply[schemeAt]),
		StealthAddress: string(reply[addressAt:]),
		EphemeralKey:   reply[:keySize:keySize],
		ViewTag:        reply[tagAt],
	}, nil
}
