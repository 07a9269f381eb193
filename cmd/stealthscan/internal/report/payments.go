package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/host"
)

// Payments returns a function that prints each payment on a line: as JSON, or as a row of a table.
func Payments(con *console.Console, asJSON bool) func(host.InboxPayment) error {
	if asJSON {
		return func(payment host.InboxPayment) error {
			line, err := JSON(payment)
			if err != nil {
				return err
			}
			return con.Print(line)
		}
	}
	// More recipients may come, so the column is always there.
	t := &table{con: con, showRecipient: true}
	return func(payment host.InboxPayment) error {
		return t.print(row{
			Announcement:   payment.Announcement,
			time:           payment.Time,
			timeIsEstimate: payment.TimeIsEstimate,
			recipient:      recipientLabel(payment.MetaAddress, payment.Name),
			funds:          payment.Funds,
			isPartial:      payment.TransfersArePartial,
		})
	}
}

// JSON returns a payment or a transfer as one line of JSON. A name or a memo may hold characters
// that JSON allows and that a terminal would obey, so those are escaped too.
func JSON(item any) (string, error) {
	text, err := json.Marshal(item)
	if err != nil {
		return "", err
	}
	var line strings.Builder
	for _, char := range string(text) {
		if unicode.IsGraphic(char) {
			line.WriteRune(char)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, char) {
			fmt.Fprintf(&line, `\u%04x`, unit)
		}
	}
	return line.String(), nil
}
