package lake

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/internal/devlake"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// patchy is a lake with gaps, which counts requests and the bodies read.
type patchy struct {
	*devlake.Lake
	gaps            [][2]uint32
	absent          error
	fail            func() error
	requests, reads atomic.Int64
}

func newPatchy(oldest, latest, batch uint32, gaps ...[2]uint32) *patchy {
	chain := devnet.NewChain(devnet.Config{Oldest: oldest, Latest: latest, CloseTime: unevenClock})
	return &patchy{Lake: &devlake.Lake{Chain: chain, LedgersPerBatch: batch}, gaps: gaps, absent: fs.ErrNotExist}
}

// unevenClock wanders between 4 and 7 s a ledger, and halts for a week after ledger 2,000,000.
func unevenClock(ledger uint32) time.Time {
	seconds := 1.4e9 + 5.5*float64(ledger) + 400_000*math.Sin(float64(ledger)/300_000)
	if ledger > 2_000_000 {
		seconds += 7 * 86400
	}
	return time.Unix(int64(seconds), 0)
}

func (p *patchy) ReadObject(ctx context.Context, key string) (io.ReadCloser, error) {
	if key == configKey {
		return p.Lake.ReadObject(ctx, key)
	}
	p.requests.Add(1)
	if p.fail != nil {
		if err := p.fail(); err != nil {
			return nil, err
		}
	}
	index, _ := layout{ledgersPerBatch: 1}.indexOfName(path.Base(key))
	first, last := uint32(index), uint32(index)+p.LedgersPerBatch-1
	present := key == p.Key(first) && last >= p.Chain.Oldest() && last <= p.Chain.Latest()
	for _, gap := range p.gaps {
		present = present && (first < gap[0] || first > gap[1])
	}
	if !present {
		return nil, p.absent
	}
	var content io.Reader
	return io.NopCloser(readerFunc(func(buffer []byte) (int, error) {
		if content == nil {
			p.reads.Add(1)
			content = body(p.Object(first))
		}
		return content.Read(buffer)
	})), nil
}

func TestNewest(t *testing.T) {
	oldSuffix := newPatchy(1000, 5000, 1)
	oldSuffix.OldSuffix = true
	refusing := newPatchy(1000, 5000, 1)
	refusing.absent = fs.ErrPermission
	for name, c := range map[string]struct {
		lake        *patchy
		known, want uint32
	}{
		"pubnet":                    {newPatchy(2, 63_092_988, 1), 0, 63_092_988},
		"batches":                   {newPatchy(2, 63_092_988, 64), 50_000_000, 63_092_927},
		"one object":                {newPatchy(777, 777, 1), 777, 777},
		"old suffix":                {oldSuffix, 1000, 5000},
		"refuses absent keys":       {refusing, 1000, 5000},
		"gap after known":           {newPatchy(100, 200, 1, [2]uint32{101, 101}), 100, 200},
		"gap before the last":       {newPatchy(100, 9000, 1, [2]uint32{8970, 8999}), 100, 9000},
		"lost partition":            {newPatchy(100, 150_000, 1, [2]uint32{64_000, 127_999}), 100, 150_000},
		"known is in a gap":         {newPatchy(100, 200, 1, [2]uint32{150, 160}), 155, 200},
		"known is before the start": {newPatchy(1_000_000, 1_000_500, 1), 999_000, 1_000_500},
		"known is past the end":     {newPatchy(1_000_000, 1_000_500, 1), 1_001_000, 1_000_500},
		"a late start, and no hint": {newPatchy(1_000_000, 1_120_000, 1), 0, 1_120_000},
		"the last possible ledger":  {newPatchy(math.MaxUint32-99, math.MaxUint32, 1), math.MaxUint32 - 50, math.MaxUint32},
	} {
		got, err := open(c.lake).Newest(t.Context(), c.known)
		if got != c.want || c.lake.reads.Load() != 0 {
			t.Errorf("%s: %d, want %d; %d bodies read; %v", name, got, c.want, c.lake.reads.Load(), err)
		}
		t.Logf("%s: %d requests", name, c.lake.requests.Load())
	}
	if _, err := storeOf(1, absent).Newest(t.Context(), 55); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "ledger 55") {
		t.Error(err)
	}
}

func TestNewestFollowsTheChain(t *testing.T) {
	lake := newPatchy(100, 200, 1)
	store := open(lake)
	newest := must(store.Newest(t.Context(), 100))
	for _, step := range []uint32{0, 1, 0, 0, 1, 2, 7, 0, 1, 5000, 0, 1, 1, 1, 1, 1, 40} {
		want := lake.Chain.Advance(step)
		lake.requests.Store(0)
		if newest = must(store.Newest(t.Context(), newest)); newest != want || step == 0 && lake.requests.Load() > 2 {
			t.Fatalf("after %d: %d, want %d, in %d requests", step, newest, want, lake.requests.Load())
		}
	}

	lake.gaps = [][2]uint32{{newest + 1, newest + 20}}
	want := lake.Chain.Advance(50)
	for range 10 {
		newest = must(store.Newest(t.Context(), newest))
	}
	if newest != want {
		t.Errorf("stuck at %d, before a gap", newest)
	}

	lake.fail = func() error { return fs.ErrPermission }
	if _, err := store.Newest(t.Context(), newest); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("a store that refuses everything: %v", err)
	}
}

func TestSearchesFinishOnAFlakyServer(t *testing.T) {
	lake, busy := newPatchy(2, 63_092_988, 1), errors.New("busy")
	lake.fail = func() error {
		if lake.requests.Load()%5 == 0 {
			return busy
		}
		return nil
	}
	store := open(lake)
	retry := func(want uint32, search func() (uint32, error)) {
		got, err := search()
		for attempts := 1; errors.Is(err, busy) && attempts < 50; attempts++ {
			got, err = search()
		}
		if got != want {
			t.Errorf("%d, want %d: %v", got, want, err)
		}
	}
	retry(63_092_988, func() (uint32, error) { return store.Newest(t.Context(), 2) })
	lake.gaps = [][2]uint32{{500_000, 999_999}}
	retry(1_000_000, func() (uint32, error) {
		times, err := store.TimesFrom(t.Context(), 600_000, 63_092_988)
		return append(times, wire.Mark{})[0].Ledger, err
	})
}

type folder string

func (f folder) ReadObject(_ context.Context, key string) (io.ReadCloser, error) {
	return os.Open(filepath.Join(string(f), key))
}

func (f folder) ListObjects(_ context.Context, name string) (names []string, err error) {
	entries, err := os.ReadDir(filepath.Join(string(f), name))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func TestNewestInAFolder(t *testing.T) {
	for _, partition := range []uint32{1, 4} {
		root := t.TempDir()
		lake := &devlake.Lake{Chain: devnet.NewChain(devnet.Config{Oldest: 7_654_300, Latest: 7_654_321}), LedgersPerBatch: 2, BatchesPerPartition: partition}
		// An exporter has begun the next partition.
		unfinished := filepath.Join(root, lake.Key(7_654_400)+".tmp")
		if err := errors.Join(lake.WriteFolder(root), os.MkdirAll(filepath.Dir(unfinished), 0o755), os.WriteFile(unfinished, nil, 0o644)); err != nil {
			t.Fatal(err)
		}
		if got, err := open(folder(root)).Newest(t.Context(), 0); got != 7_654_321 {
			t.Errorf("%d, %v", got, err)
		}
	}
}

func TestTimesComeFromTheNextObjectThatExists(t *testing.T) {
	for _, batch := range []uint32{1, 8} {
		lake := newPatchy(1000, 9999, batch, [2]uint32{2000, 7999})
		lake.Protocol30 = true
		for from, first := range map[uint32]uint32{1: 1000, 1504: 1504, 2000: 8000, 7999: 8000, 9992: 9992} {
			times, err := open(lake).TimesFrom(t.Context(), from, 9999)
			if len(times) != int(batch) || times[0] != (wire.Mark{Ledger: first, Time: unevenClock(first).Unix()}) {
				t.Errorf("from %d, in batches of %d: %v, %v", from, batch, times, err)
			}
		}
	}
}
