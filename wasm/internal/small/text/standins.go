package text

// Lower is strings.ToLower for ASCII letters alone, which needs no tables.
func Lower(words string) string {
	out := []byte(words)
	for i, c := range out {
		if c-'A' < 26 {
			out[i] += 'a' - 'A'
		}
	}
	return string(out)
}

// Without returns words with every unwanted byte left out.
func Without(words string, unwanted byte) string {
	out := make([]byte, 0, len(words))
	for i := range len(words) {
		if words[i] != unwanted {
			out = append(out, words[i])
		}
	}
	return string(out)
}

// Base64 returns data in padded standard base64.
func Base64(data string) string {
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	out := make([]byte, (len(data)+2)/3*4)
	for i := range out {
		// A digit is six bits, which lie within a pair of bytes.
		firstBit := 6 * uint(i)
		at := int(firstBit / 8)
		if at >= len(data) {
			out[i] = '='
			continue
		}
		pair := uint(data[at]) << 8
		if at+1 < len(data) {
			pair |= uint(data[at+1])
		}
		bitsAfter := 16 - 6 - firstBit%8
		out[i] = digits[pair>>bitsAfter&63]
	}
	return string(out)
}
