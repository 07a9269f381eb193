package packscmd

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/usertext"
)

var shardForm = regexp.MustCompile(`^(\d{1,6}) */ *(\d{1,6})$`)

// shard is one of some equal parts of a range, counted from 0. The zero value is no shard.
type shard struct{ index, count int64 }

func (s *shard) set(text string) error {
	if parts := shardForm.FindStringSubmatch(strings.TrimSpace(usertext.Plain(text))); parts != nil {
		s.index, _ = strconv.ParseInt(parts[1], 10, 64)
		if s.count, _ = strconv.ParseInt(parts[2], 10, 64); s.index < s.count {
			return nil
		}
	}
	return exit.BadInputf("give I/N, where I counts from 0: four parts are 0/4 to 3/4")
}

// narrow cuts a range down to this part. It asks no source, so that every machine cuts alike, whenever it runs.
func (s shard) narrow(o *host.Options) error {
	byLedger := o.FromLedger != 0 && o.ToLedger != 0
	first, last := int64(o.FromLedger), int64(o.ToLedger)
	if !byLedger {
		first, last = o.FromTime.Unix(), o.ToTime.Unix()
	}
	switch {
	case s.count == 0:
		return nil
	case o.Follow:
		return exit.BadInputf("--shard takes part of a fixed range, so it cannot go with --follow")
	case !byLedger && (o.FromTime.IsZero() || o.ToTime.IsZero()):
		return exit.BadInputf("--shard needs --from and --to, both ledgers or both dates, so that all the shards divide the same range")
	case last < first:
		return exit.BadInputf("the range starts after its end")
	case last-first+1 < s.count:
		return exit.BadInputf("the range is too short for %d shards", s.count)
	}
	startOf := func(index int64) int64 { return first + (last-first+1)*index/s.count }
	from, to := startOf(s.index), startOf(s.index+1)-1
	if byLedger {
		o.FromLedger, o.ToLedger = uint32(from), uint32(to)
	} else {
		o.FromTime, o.ToTime = time.Unix(from, 0), time.Unix(to, 0)
	}
	return nil
}
