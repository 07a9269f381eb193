package book

import (
	"strconv"
	"strings"
	"testing"
)

// The records have sound checksums, as those of a store that was made to do harm would.
func TestAHostileStoreIsRefusedAtItsFirstBadItem(t *testing.T) {
	many := func(members string) func(*Changes) {
		return func(c *Changes) {
			for i := range 20 * maxCoverageRecords {
				c.put(coverageKey+"a/"+strconv.Itoa(i), members)
			}
		}
	}
	one := func(key, list, item string) func(*Changes) {
		return func(c *Changes) { c.put(key, `{"ledger":1,"`+list+`":[`+strings.Repeat(item+",", 500_000)+item+`]`) }
	}
	for name, c := range map[string]struct {
		write   func(*Changes)
		refusal string
	}{
		"balances":      {one(fundsKey+"a/G", "balances", `{}`), "no known form"},
		"spans":         {one(coverageKey+"a/1", "covered", `[1,1]`), "no known form"},
		"coverage":      {many(`{"reach":1`), "too many"},
		"lost coverage": {many(`{"announcements":1`), "too many"},
	} {
		var records Changes
		c.write(&records)
		b := open(1, string(records))
		held := len(b.account("a").records)
		if err := b.Problem(); err == nil || !strings.Contains(err.Message, c.refusal) || held > maxCoverageRecords+1 {
			t.Errorf("%s: %v, with %d records held", name, err, held)
		}
	}
}
