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
	days := unix / secondsPerDay
	seconds := unix % secondsPerDay
	year := 1970 + days/366 // this guess is never too late
	for daysSinceEpoch(year+1, 1, 1) <= days {
		year++
	}
	month := int64(1)
	for month < 12 && daysSinceEpoch(year, month+1, 1) <= days {
		month++
	}
	day := days - daysSinceEpoch(year, month, 1) + 1

	out = AppendPadded(out, uint64(year), 4)
	const separators = "--T::"
	for i, part := range [...]int64{month, day, seconds / 3600, seconds / 60 % 60, seconds % 60} {
		out = append(out, separators[i])
		out = AppendPadded(out, uint64(part), 2)
	}
	return append(out, 'Z')
}

// Time formats a Unix time for a message.
func Time(unix int64) string { return string(AppendTime(nil, unix)) }

// Duration formats milliseconds for a message, in the unit that suits them.
func Duration(ms int64) string {
	const (
		second = 1000
		minute = 60 * second
		hour   = 60 * minute
		day    = 24 * hour
	)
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
	year := number / 10000
	month := number / 100 % 100
	day := number % 100
	return year/100 == 20 && 1 <= month && month <= 12 && 1 <= day && day <= 31
}

// ParseTime reads RFC 3339, and drops any fraction of a second.
func ParseTime(stamp []byte) (unix int64, ok bool) {
	if len(stamp) < TimeLength || stamp[4] != '-' || stamp[7] != '-' || stamp[10] != 'T' {
		return 0, false
	}
	zone := stamp[19:]
	if zone[0] == '.' {
		zone = zone[1:]
		for len(zone) > 0 && zone[0]-'0' < 10 {
			zone = zone[1:]
		}
	}
	var offset int64
	if string(zone) != "Z" {
		offset, ok = parseOffset(zone)
		if !ok {
			return 0, false
		}
	}
	unix, ok = civil(field(stamp[:4]), field(stamp[5:7]), field(stamp[8:10]), stamp[11:19])
	return unix - offset, ok
}

// parseOffset reads a time zone such as "+05:30", and returns how many seconds it is ahead of UTC.
func parseOffset(zone []byte) (seconds int64, ok bool) {
	if len(zone) != len("+05:30") || zone[3] != ':' {
		return 0, false
	}
	hours := field(zone[1:3])
	minutes := field(zone[4:])
	if hours < 0 || minutes < 0 {
		return 0, false
	}
	seconds = hours*3600 + minutes*60
	if zone[0] == '-' {
		return -seconds, true
	}
	return seconds, zone[0] == '+'
}

// ParseHTTPDate reads a date such as "Fri, 25 Dec 2026 08:00:00 GMT".
func ParseHTTPDate(date []byte) (unix int64, ok bool) {
	if len(date) != 29 || string(date[25:]) != " GMT" {
		return 0, false
	}
	// Each name takes four bytes, and the first four are blank, so that January is 1. An unknown name gives 0.
	month := strings.Index("    Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec ", string(date[8:12])) / 4
	return civil(field(date[12:16]), int64(month), field(date[5:7]), date[17:25])
}

// civil returns the Unix time of a date and a clock such as "08:00:00", in UTC, and reports whether they exist.
func civil(year, month, day int64, clock []byte) (unix int64, ok bool) {
	hour := field(clock[:2])
	minute := field(clock[3:5])
	second := field(clock[6:])
	days := daysSinceEpoch(year, month, day)

	validMonth := year >= 1970 && 1 <= month && month <= 12
	validDay := day >= 1 && days < daysSinceEpoch(year, month+1, 1)
	clockIsDigits := clock[2] == ':' && clock[5] == ':' && min(hour, minute, second) >= 0
	validClock := clockIsDigits && hour < 24 && minute < 60 && second < 60
	return days*secondsPerDay + hour*3600 + minute*60 + second, validMonth && validDay && validClock
}

// field reads digits, or returns -1.
func field(digits []byte) int64 {
	if n, ok := ParseUint(digits); ok {
		return int64(n)
	}
	return -1
}

// daysSinceEpoch returns the days from 1970-01-01 to a date. Month 13 is next January.
func daysSinceEpoch(year, month, day int64) int64 {
	// Years are counted from March, which puts the leap day last.
	if month <= 2 {
		year--
		month += 12
	}
	const epoch = 719469 // what the sum below comes to for 1970-01-01
	leapDays := year/4 - year/100 + year/400
	daysBeforeMonth := (153*(month-3) + 2) / 5 // from March on, every five months have 153 days
	return year*365 + leapDays + daysBeforeMonth + day - epoch
}
