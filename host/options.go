package host

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/source"
)

// Tags says which view tags a scan trusts. The zero value means TagsAuto.
type Tags string

const (
	// TagsAuto trusts each tag that a known sender announces: the public tag and the
	// vault's R[0] under either scheme, and the legacy tag under scheme 1.
	TagsAuto Tags = "auto"
	// TagsPublic trusts the public tag alone. It is the fastest, and misses other senders' payments.
	TagsPublic Tags = "public"
	// TagsLegacy trusts the legacy tag alone.
	TagsLegacy Tags = "legacy"
	// TagsIgnore trusts no tag, and derives an address for every announcement.
	TagsIgnore Tags = "ignore"
)

// Options say what to scan. A scan needs Keys, Contracts, and at least one of
// RPC, Network, Packs, Lake and LakeReader. Ranges are inclusive.
type Options struct {
	// Keys are the recipients. One pass serves them all.
	Keys []Key
	// Contracts are the announcers, as C… ids: at most 25.
	Contracts []string

	// RPC holds the URLs of Stellar RPC servers. Later ones take over when earlier ones fail.
	RPC []string
	// Network may be "testnet". Every source must then be on that network. It
	// supplies the public RPC URL if RPC is empty, and the known announcer if Contracts is.
	Network string
	// Passphrase names the network that every source must be on, such as mainnet. It must agree with Network.
	Passphrase string
	// Packs holds the URLs or folders of packs that Index wrote.
	Packs []string
	// Lake is the URL or folder of a SEP-54 ledger store. An s3:// or gs:// bucket is read over public HTTPS.
	Lake string
	// LakeReader reads a ledger store in place of Lake, for private buckets.
	LakeReader ObjectReader

	// Headers holds extra request headers, such as an API key, by the URL that they are sent to.
	Headers map[string]http.Header
	// HTTPClient replaces the scanner's own client.
	HTTPClient *http.Client

	// FromLedger and ToLedger bound the scan. Zero means as far as the sources reach.
	FromLedger, ToLedger uint32
	// FromTime and ToTime bound the scan by date instead, rounded outward to ledgers.
	FromTime, ToTime time.Time
	// FromEarliest starts at the first ledger that any source has, however RPC's window moves meanwhile.
	// No start means the same, except that a lake needs one, and that Index then goes on from its folder's end.
	FromEarliest bool
	// Follow keeps scanning new ledgers once the scan has caught up.
	Follow bool
	// Transfers has Index write the transfers of every announced address too, for which it reads whole ledgers. Nothing else heeds it.
	Transfers bool
	// Own is nil unless those transfers are for the caller's own inbox, and are not to be published.
	Own *OwnIndex
	// Checkpoint resumes an earlier scan from a value that OnCheckpoint received.
	Checkpoint string

	// Tags says which view tags to trust.
	Tags Tags
	// Concurrency is the most requests in flight to an RPC server. Zero means 8, and up to 32 while the server neither slows nor refuses.
	Concurrency int
	// Prefetch is the most objects in flight from a lake or packs. Zero leaves it to the scan.
	Prefetch int
	// Timeout is how long the scan may make no progress before it fails. Zero means 30 seconds.
	Timeout time.Duration
	// Sequential reads a page, scans it, and only then reads on. It is for benchmarks.
	Sequential bool

	// The callbacks run on the goroutine that ranges over the scan, between its iterations.

	// OnCheckpoint receives a checkpoint once the loop has taken every match that it covers.
	// An error ends the scan.
	OnCheckpoint func(checkpoint string) error
	// OnProgress is called a few times a second, and once more as the scan ends.
	OnProgress func(Progress)
	// OnWarning receives what a person should know of a scan that carries on, such as an outage.
	OnWarning func(message string)
}

// OwnIndex makes an index of transfers serve one inbox, at the cost of differing from every other index.
//
// So that a stranger's dust hides no money, it caps only the accounts that are older than its memory,
// and the transfers from before the announcement of an address that it does not know to be the inbox's.
// Once it has a ledger, a start in the options can only make it begin earlier, and it goes on with a gap past ledgers that RPC has dropped.
type OwnIndex struct {
	// AnnouncedIn returns the ledger in which a stealth address of the inbox was announced, or zero for any other address.
	// The index watches that from then on, though it has not seen the announcement. It is called often, so it must be quick.
	AnnouncedIn func(address string) (ledger uint32)
	// FirstBegan is for an index that replaces another: it is the first ledger whose funding that one would still remember. If this one begins later, it counts as having lost its memory.
	FirstBegan uint32
	// Remakes has the transfers worked out again, from the start in the options or else from the first. It only warns if the sources lack some.
	Remakes bool
}

// sources returns the options that say where to read.
func (o *Options) sources() source.Options {
	return source.Options{
		Contracts:   o.Contracts,
		Network:     o.Network,
		Passphrase:  o.Passphrase,
		RPC:         o.RPC,
		Packs:       o.Packs,
		Lake:        o.Lake,
		LakeReader:  o.LakeReader,
		Headers:     o.Headers,
		HTTPClient:  o.HTTPClient,
		Concurrency: o.Concurrency,
		Prefetch:    o.Prefetch,
		Timeout:     o.Timeout,
	}
}

// settings returns the options that say which ledgers to read, and how to scan them.
func (o *Options) settings(mode driver.Mode) driver.Settings {
	return driver.Settings{
		Mode:         mode,
		Tags:         string(o.Tags),
		FromLedger:   o.FromLedger,
		ToLedger:     o.ToLedger,
		FromTime:     driver.UnixTime(o.FromTime),
		ToTime:       driver.UnixTime(o.ToTime),
		FromEarliest: o.FromEarliest,
		Follow:       o.Follow,
		Sequential:   o.Sequential,
		Checkpoint:   o.Checkpoint,
	}
}

// ObjectReader reads the objects of a ledger store. It must be safe for concurrent use.
type ObjectReader interface {
	// ReadObject opens the object at a slash-separated key below the store's root.
	// An error that wraps fs.ErrNotExist or fs.ErrPermission is final. Others are retried.
	ReadObject(ctx context.Context, key string) (io.ReadCloser, error)
}

// StreamOptions say how to scan the caller's own announcements.
type StreamOptions struct {
	// Keys are the recipients. One pass serves them all.
	Keys []Key
	// Tags says which view tags to trust.
	Tags Tags
	// Window is how many announcements to read ahead of the scan. Zero means 1,024.
	Window int
	// OnProgress receives the counts of announcements and matches after each batch.
	OnProgress func(Progress)
}
