package keys

// TagKind says which view tag a sender announces. It is the argument of the core's send.
type TagKind uint32

// These are the tags that the core can make.
const (
	PublicTag TagKind = 0
	LegacyTag TagKind = 1
)

// Payment is a fresh stealth address, with what its sender must announce.
type Payment struct {
	SchemeID       uint32
	StealthAddress string
	EphemeralKey   []byte
	ViewTag        byte
}

// WithChecksum returns a meta-address in mixed case.
func WithChecksum(metaAddress string) (string, error) {
	const withChecksum = 1
	publicKeys, err := callCore("decode_meta_address", 0, []byte(metaAddress))
	if err != nil {
		return "", err
	}
	reply, err := callCore("encode_meta_address", withChecksum, publicKeys)
	return string(reply), err
}

// Send derives a fresh stealth address for a meta-address.
func Send(metaAddress string, kind TagKind) (Payment, error) {
	// The reply of send starts with the ephemeral key and the stealth key.
	const (
		tagAt     = 2 * keySize
		schemeAt  = tagAt + 1
		addressAt = schemeAt + 1
	)
	publicKeys, err := callCore("decode_meta_address", 0, []byte(metaAddress))
	if err != nil {
		return Payment{}, err
	}
	reply, err := callCore("send", uint32(kind), publicKeys)
	if err != nil {
		return Payment{}, err
	}
	return Payment{
		SchemeID:       uint32(reply[schemeAt]),
		StealthAddress: string(reply[addressAt:]),
		EphemeralKey:   reply[:keySize:keySize],
		ViewTag:        reply[tagAt],
	}, nil
}
