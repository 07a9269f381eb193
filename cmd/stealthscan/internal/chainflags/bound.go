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
	// ledgerNumber allows digits to be grouped in threes, as explorers show them.
	ledgerNumber = regexp.MustCompile(`^(\d+|\d{1,3}([,_ ]\d{3})+)$`)
	notDigit     = regexp.MustCompile(`\D`)
)

// timeForm is one way to write a date or a time.
type timeForm struct {
	layout string
	// unit is the smallest that the layout shows. A time stands for the whole of that unit.
	unit time.Duration
	// A time with no zone stands for that time in every zone.
	hasZone bool
}

var timeForms = []timeForm{
	{layout: "2006-1-2", unit: 24 * time.Hour},
	{layout: "2006-1-2T15:04", unit: time.Minute},
	{layout: "2006-1-2T15:04:05", unit: time.Second},
	{layout: "2006-1-2T15:04Z07:00", unit: time.Minute, hasZone: true},
	{layout: "2006-1-2T15:04:05Z07:00", unit: time.Second, hasZone: true},
}

// Bound is one end of a range: a ledger or a date, and never both. The zero value is no bound.
type Bound struct {
	Ledger uint32
	// Earliest and Latest are the first and the last second that the date could mean.
	// A start takes the one and an end the other, so that no reading of the date loses a payment.
	Earliest, Latest time.Time
}

// IsSet reports whether a ledger or a date was given.
func (b *Bound) IsSet() bool {
	return *b != Bound{}
}

// Set reads a ledger's number, a date or a time.
func (b *Bound) Set(text string) error {
	text = strings.TrimSpace(usertext.Plain(text))
	if ledgerNumber.MatchString(text) {
		return b.setLedger(notDigit.ReplaceAllString(text, ""))
	}
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, form := range timeForms {
		if start, err := time.Parse(form.layout, text); err == nil {
			return b.setTime(start, form)
		}
	}
	return exit.BadInputf("give a ledger number, a date as year-month-day (2026-03-31), or a time (2026-03-31T09:00:00Z)")
}

func (b *Bound) setLedger(digits string) error {
	ledger, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || ledger == 0 {
		return exit.BadInputf("a ledger is a number from 1 to 2147483647")
	}
	*b = Bound{Ledger: uint32(ledger)}
	return nil
}

func (b *Bound) setTime(start time.Time, form timeForm) error {
	// An earlier time could round to the zero that means "no bound".
	if start.Year() < 1971 {
		return exit.BadInputf("the date is older than any ledger")
	}
	*b = Bound{Earliest: start, Latest: start.Add(form.unit - time.Second)}
	if !form.hasZone {
		b.Earliest = b.Earliest.Add(-earliestZone)
		b.Latest = b.Latest.Add(latestZone)
	}
	return nil
}

// StartWord returns the form in which the value of --from is compared with words such as "earliest".
func StartWord(text string) string {
	return strings.ToLower(strings.TrimSpace(usertext.Plain(text)))
}
