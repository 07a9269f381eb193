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

// Payments returns a printer of one line a payment: JSON, or a table's row.
func Payments(con *console.Console, asJSON bool) func(host.InboxPayment) error {
	if asJSON {
		return func(payment host.InboxPayment) error {
			line, err := PaymentJSON(payment)
			if err != nil {
				return err
			}
			return con.Print(line)
		}
	}
	// More recipients may come, so the column is always there.
	t := &table{con: con, showRecipient: true}
	return func(payment host.InboxPayment) error {
		return t.print(row{payment.Announcement, payment.Time, payment.TimeIsEstimate, recipientLabel(payment.MetaAddress, payment.Name), payment.Funds})
	}
}

// PaymentJSON is one line. It also escapes what JSON allows bare and a terminal would obey, which a name may hold.
func PaymentJSON(payment host.InboxPayment) (string, error) {
	text, err := json.Marshal(payment)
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
	return line.String(), err
}
