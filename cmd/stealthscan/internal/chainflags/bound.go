package chainflags

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/internal/usertext"
)

// Clocks run from 14 hours ahead of UTC to 12 hours behind it.
const (
	earliestZone = 14 * time.Hour
	latestZone   = 12 * time.Hour
)

var (
	ledgerNumber = regexp.MustCompile(`^(\d+|\d{1,3}([,_ ]\d{3})+)$`)
	notDigit     = regexp.MustCompile(`\D`)
	// A time stands for all of its smallest unit. With no zone, it stands for that in every zone.
	timeLayouts = []struct {
		layout string
		unit   time.Duration
		zoned  bool
	}{
		{"2006-1-2", 24 * time.Hour, false},
		{"2006-1-2T15:04", time.Minute, false},
		{"2006-1-2T15:04:05", time.Second, false},
		{"2006-1-2T15:04Z07:00", time.Minute, true},
		{"2006-1-2T15:04:05Z07:00", time.Second, true},
	}
)

// Bound is one end of a range: a ledger, or else the first and last second that a date could mean.
type Bound struct {
	Ledger           uint32
	Earliest, Latest time.Time
}

func (b *Bound) Set(text string) error {
	text = strings.TrimSpace(usertext.Plain(text))
	if ledgerNumber.MatchString(text) {
		Ledger, err := strconv.ParseUint(notDigit.ReplaceAllString(text, ""), 10, 31)
		if err != nil || Ledger == 0 {
			return exit.BadInputf("a ledger is a number from 1 to 2147483647")
		}
		*b = Bound{Ledger: uint32(Ledger)}
		return nil
	}
	for _, form := range timeLayouts {
		start, err := time.Parse(form.layout, strings.Replace(strings.ToUpper(text), " ", "T", 1))
		if err != nil {
			continue
		}
		// An earlier time could round to the zero that means "no bound".
		if start.Year() < 1971 {
			return exit.BadInputf("the date is older than any ledger")
		}
		*b = Bound{Earliest: start, Latest: start.Add(form.unit - time.Second)}
		if !form.zoned {
			b.Earliest, b.Latest = b.Earliest.Add(-earliestZone), b.Latest.Add(latestZone)
		}
		return nil
	}
	return exit.BadInputf("give a ledger number, a date as year-month-day (2026-03-31), or a time (2026-03-31T09:00:00Z)")
}

// StartWord is the form in which --from is compared with words such as "earliest".
func StartWord(text string) string { return strings.ToLower(strings.TrimSpace(usertext.Plain(text))) }
