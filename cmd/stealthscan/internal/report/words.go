package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Count writes a number of things, as in "1 payment" and "1,000 payments".
func Count[N int | int64](count N, thing string) string {
	if count != 1 {
		thing += "s"
	}
	return number(count) + " " + thing
}

// number groups a count's digits. Ledger numbers do not go through it, so that they can be pasted.
func number[N int | int64](count N) string {
	text := strconv.FormatInt(int64(count), 10)
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// Duration writes a time with no more digits than a person wants.
func Duration(d time.Duration) string {
	switch {
	case d >= time.Minute:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return fmt.Sprintf("%.2f s", d.Seconds())
	default:
		return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
	}
}

// age says how long ago a moment was, in the largest unit of which there are at least two.
func age(moment time.Time) string {
	const day = 24 * time.Hour
	since := max(time.Since(moment), 0)
	switch {
	case since >= 2*day:
		return Count(int64(since/day), "day") + " ago"
	case since >= 2*time.Hour:
		return Count(int64(since/time.Hour), "hour") + " ago"
	case since >= 2*time.Minute:
		return Count(int64(since/time.Minute), "minute") + " ago"
	default:
		return fmt.Sprintf("%d s ago", since/time.Second)
	}
}

// ledgerAge returns a sentence that says when a ledger closed, by which a person can see that a source is behind.
// The sentence starts with a space, to follow another. It is empty if no source gave the time.
func ledgerAge(ledger uint32, closedAt time.Time) string {
	if closedAt.IsZero() {
		return ""
	}
	return fmt.Sprintf(" Ledger %d closed at %s, %s.", ledger, closedAt.UTC().Format(time.RFC3339), age(closedAt))
}

// recipientLabel returns a recipient's name, or the start of its meta-address if it has no name.
func recipientLabel(metaAddress, name string) string {
	if name != "" {
		return name
	}
	const width = len("st:xlm:") + 12
	return fmt.Sprintf("%.*s…", width, metaAddress)
}

// shortList joins the first few items and counts the rest, so that a message stays short with thousands of recipients.
func shortList(items []string, separator string) string {
	const maxListed = 5
	if len(items) <= maxListed {
		return strings.Join(items, separator)
	}
	listed := strings.Join(items[:maxListed], separator)
	return fmt.Sprintf("%s%sand %s more", listed, separator, number(len(items)-maxListed))
}
