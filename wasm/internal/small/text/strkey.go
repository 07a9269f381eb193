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
	raw := make([]byte, 0, 1+40+2) // the version, the payload and the checksum
	raw = append(raw, version)
	raw = append(raw, payload...)
	sum := crc16(raw)
	raw = append(raw, byte(sum), byte(sum>>8))
	// The low count bits of pending have yet to be written.
	var pending, count uint
	for _, b := range raw {
		pending = pending<<8 | uint(b)
		count += 8
		for count >= 5 {
			count -= 5
			out = append(out, base32Digits[pending>>count&31])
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
	checksum := uint16(raw[33]) | uint16(raw[34])<<8
	return [32]byte(raw[1:]), raw[0] == version && crc16(raw[:33]) == checksum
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
		out[0] = byte(group >> 32)
		out[1] = byte(group >> 24)
		out[2] = byte(group >> 16)
		out[3] = byte(group >> 8)
		out[4] = byte(group)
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
