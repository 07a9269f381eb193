package text

// The version bytes of SEP-23, named for what they encode.
const (
	Account          = 6 << 3  // G…
	Contract         = 2 << 3  // C…
	MuxedAccount     = 12 << 3 // M…
	ClaimableBalance = 1 << 3  // B…
	LiquidityPool    = 11 << 3 // L…
)

// StrkeyLength is the length of a strkey that holds 32 bytes.
const StrkeyLength = 56

const base32Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"

// AppendStrkey appends the strkey of a payload of at most 40 bytes.
func AppendStrkey(out []byte, version byte, payload []byte) []byte {
	raw := append(append(make([]byte, 0, 43), version), payload...)
	sum := crc16(raw)
	raw = append(raw, byte(sum), byte(sum>>8))
	var pending, count uint
	for _, b := range raw {
		pending = pending<<8 | uint(b)
		for count += 8; count >= 5; count -= 5 {
			out = append(out, base32Digits[pending>>(count-5)&31])
		}
	}
	if count > 0 {
		out = append(out, base32Digits[pending<<(5-count)&31])
	}
	return out
}

// DecodeStrkey reads a strkey that holds 32 bytes.
func DecodeStrkey(version byte, strkey []byte) (payload [32]byte, ok bool) {
	var raw [35]byte
	if len(strkey) != StrkeyLength || !DecodeBase32(raw[:], strkey) {
		return payload, false
	}
	return [32]byte(raw[1:]), raw[0] == version && crc16(raw[:33]) == uint16(raw[33])|uint16(raw[34])<<8
}

// DecodeBase32 fills out, 5 bytes for every 8 digits.
func DecodeBase32(out, digits []byte) bool {
	var seen byte
	for ; len(out) >= 5; out, digits = out[5:], digits[8:] {
		var group uint64
		for _, digit := range digits[:8] {
			group = group<<5 | uint64(base32Values[digit])
			seen |= base32Values[digit]
		}
		out[0], out[1], out[2], out[3], out[4] = byte(group>>32), byte(group>>24), byte(group>>16), byte(group>>8), byte(group)
	}
	return seen != invalid
}

// crc16 is CRC-16/XMODEM, a byte at a time.
func crc16(data []byte) (sum uint16) {
	for _, b := range data {
		x := sum>>8 ^ uint16(b)
		x ^= x >> 4
		sum = sum<<8 ^ x<<12 ^ x<<5 ^ x
	}
	return sum
}
