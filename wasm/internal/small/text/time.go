package text

import "strings"

// TimeLength is the length of what AppendTime writes.
const TimeLength = len("2026-01-01T00:00:00Z")

const (
	secondsPerDay = 86400
	lastTime      = 253402300799 // the end of the year 9999
)

// AppendTime appends a Unix time as RFC 3339, in UTC. It clamps to the years 1970 to 9999.
func AppendTime(out []byte, unix int64) []byte {
	unix = min(max(unix, 0), lastTime)
	days, seconds := unix/secondsPerDay, unix%secondsPerDay
	year, month := 1970+days/366, int64(1)
	for daysSinceEpoch(year+1, 1, 1) <= days {
		year++
	}
	for month < 12 && daysSinceEpoch(year, month+1, 1) <= days {
		month++
	}
	out = AppendPadded(out, uint64(year), 4)
	for i, part := range [...]int64{month, days - daysSinceEpoch(year, month, 1) + 1, seconds / 3600, seconds / 60 % 60, seconds % 60} {
		out = AppendPadded(append(out, "--T::"[i]), uint64(part), 2)
	}
	return append(out, 'Z')
}

// Time formats a Unix time for a message.
func Time(unix int64) string { return string(AppendTime(nil, unix)) }

// Duration formats milliseconds for a message, in the unit that suits them.
func Duration(ms int64) string {
	const second, minute, hour, day = 1000, 60_000, 3_600_000, 86_400_000
	switch {
	case ms >= 3*day:
		return Int(ms/day) + " days"
	case ms >= 3*hour:
		return Int(ms/hour) + " hours"
	case ms >= 10*minute:
		return Int(ms/minute) + " minutes"
	case ms < 10*second && ms%second >= 100:
		return Int(ms/second) + "." + Int(ms/100%10) + " s"
	}
	return Int(ms/second) + " s"
}

// LooksLikeDate reports whether a number's digits could be a year, a month and a day, as in 20260301.
func LooksLikeDate(number uint32) bool {
	year, month, day := number/10000, number/100%100, number%100
	return year/100 == 20 && month-1 < 12 && day-1 < 31
}

// ParseTime reads RFC 3339, and drops any fraction of a second.
func ParseTime(stamp []byte) (unix int64, ok bool) {
	if len(stamp) < TimeLength || stamp[4] != '-' || stamp[7] != '-' || stamp[10] != 'T' {
		return 0, false
	}
	zone := stamp[19:]
	if zone[0] == '.' {
		for zone = zone[1:]; len(zone) > 0 && zone[0]-'0' < 10; zone = zone[1:] {
		}
	}
	var offset int64
	if string(zone) != "Z" {
		if len(zone) != 6 || zone[0] != '+' && zone[0] != '-' || zone[3] != ':' || min(field(zone[1:3]), field(zone[4:])) < 0 {
			return 0, false
		}
		if offset = field(zone[1:3])*3600 + field(zone[4:])*60; zone[0] == '-' {
			offset = -offset
		}
	}
	unix, ok = civil(field(stamp[:4]), field(stamp[5:7]), field(stamp[8:10]), stamp[11:19])
	return unix - offset, ok
}

// ParseHTTPDate reads a date such as "Fri, 25 Dec 2026 08:00:00 GMT".
func ParseHTTPDate(date []byte) (unix int64, ok bool) {
	if len(date) != 29 || string(date[25:]) != " GMT" {
		return 0, false
	}
	month := strings.Index("    Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec ", string(date[8:12])) / 4
	return civil(field(date[12:16]), int64(month), field(date[5:7]), date[17:25])
}

func civil(year, month, day int64, clock []byte) (unix int64, ok bool) {
	hour, minute, second := field(clock[:2]), field(clock[3:5]), field(clock[6:])
	days := daysSinceEpoch(year, month, day)
	ok = year >= 1970 && month >= 1 && month <= 12 && day >= 1 && days < daysSinceEpoch(year, month+1, 1) &&
		clock[2] == ':' && clock[5] == ':' && min(hour, minute, second) >= 0 && hour < 24 && max(minute, second) < 60
	return days*secondsPerDay + hour*3600 + minute*60 + second, ok
}

// field reads digits, or returns -1.
func field(digits []byte) int64 {
	if n, ok := ParseUint(digits); ok {
		return int64(n)
	}
	return -1
}

// daysSinceEpoch counts years from March, which puts the leap day last. Month 13 is next January.
func daysSinceEpoch(year, month, day int64) int64 {
	if month <= 2 {
		year, month = year-1, month+12
	}
	return year*365 + year/4 - year/100 + year/400 + (153*(month-3)+2)/5 + day - 719469
}
