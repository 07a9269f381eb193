package settings

import "testing"

func TestParseSince(t *testing.T) {
	for written, want := range map[string]Since{
		"":                          {},
		" now\n":                    {Now: true},
		"earliest":                  {Earliest: true},
		"1234567890":                {Ledger: 1234567890},
		"2026-03-31":                {Time: 1774915200 - 14*3600},
		"2026-03-31T00:00:00.123Z":  {Time: 1774915200},
		"2026-03-31T02:00:00+02:00": {Time: 1774915200},
		"1970-01-01T00:00:00Z":      {Time: 1},
	} {
		if got, ok := ParseSince(written); !ok || got != want {
			t.Errorf("%q: %+v, %t", written, got, ok)
		}
	}
	for _, written := range []string{"0", "-1", "1.5", "2147483648", "99999999999", "null", "2026-02-30", "31-03-2026", "2026-03-31T09:00:00", "last spring", "{"} {
		if got, ok := ParseSince(written); ok {
			t.Errorf("%q: %+v", written, got)
		}
	}
}
