package transfers

import (
	"fmt"

	"github.com/stealthscan/stealthscan/host/internal/index"
	"github.com/stealthscan/stealthscan/host/internal/progress"
)

// DownloadNotice says how much a reading of whole ledgers will download, if that is much. Ledgers differ
// a thousandfold between networks, and tenfold between sources, so it goes by the first that have come.
type DownloadNotice struct {
	Warn func(string)

	// digestBytes are counted in a report's bytes, though they were never downloaded.
	digestBytes int64
	isGiven     bool
}

// Took must hear of each part.
func (n *DownloadNotice) Took(part index.Part) { n.digestBytes += int64(len(part.Digests)) }

// Counted must hear of each report.
func (n *DownloadNotice) Counted(p progress.Report) {
	const (
		gigabyte      = 1e9
		worthSaying   = 3 * gigabyte
		sampleLedgers = 256
		sampleBytes   = 64 << 20
	)
	read := p.Ledgers - p.SkippedLedgers
	delivered := int64(p.CompleteLedger) + 1 - int64(p.FromLedger) - p.SkippedLedgers
	if n.isGiven || delivered <= 0 || read < sampleLedgers && p.Bytes < sampleBytes {
		return
	}
	perLedger := float64(p.Bytes)/float64(read) - float64(n.digestBytes)/float64(delivered)
	ledgers := int64(p.ToLedger) + 1 - int64(p.FromLedger) - p.SkippedLedgers
	if total := perLedger * float64(ledgers); total >= worthSaying {
		n.isGiven = true
		n.Warn(fmt.Sprintf("transfers need whole ledgers, so ledgers %d to %d will take about %.0f GB to download", p.FromLedger, p.ToLedger, total/gigabyte))
	}
}
