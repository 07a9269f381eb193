package devnet

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Bandwidth is a rate in bits a second.
type Bandwidth int64

// The units of Bandwidth.
const (
	Kbit Bandwidth = 1000
	Mbit           = 1000 * Kbit
	Gbit           = 1000 * Mbit
)

// TimeFor is how long some bytes take at this rate.
func (b Bandwidth) TimeFor(bytes int) time.Duration {
	return time.Duration(float64(bytes) * 8 * float64(time.Second) / float64(b))
}

// BytesIn is how many bytes pass in some time at this rate.
func (b Bandwidth) BytesIn(d time.Duration) int { return int(float64(b) * d.Seconds() / 8) }

var (
	bandwidthSyntax = regexp.MustCompile(`(?i)^(\d*\.?\d+) *(|[kmg]i?)(bits?|bytes?|b)(?:/s|/sec|ps)?$`)
	prefixValues    = map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30}
)

// ParseBandwidth reads a rate such as 400kbit, 1.5 Mbps or 50kB/s. A lone b means bits, and a lone B bytes.
func ParseBandwidth(text string) (Bandwidth, error) {
	parts := bandwidthSyntax.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return 0, errors.New("give a rate with its unit, such as 400kbit, 1.5Mbps or 50kB/s")
	}
	number, prefix, unit := parts[1], parts[2], parts[3]
	bits, _ := strconv.ParseFloat(number, 64) // an overflow gives infinity, which is out of range
	bits *= prefixValues[strings.ToLower(prefix)]
	if unit == "B" || strings.HasPrefix(strings.ToLower(unit), "byte") {
		bits *= 8
	}
	if bits < 8 || bits > float64(1000*Gbit) {
		return 0, errors.New("the rate must be from 8bit to 1000Gbit")
	}
	return Bandwidth(bits + 0.5), nil
}
