package host

import (
	"context"
	"iter"

	"github.com/stealthscan/stealthscan/host/internal/stream"
	"github.com/stealthscan/stealthscan/internal/remedy"
)

// ScanAnnouncements finds the payments among the caller's own announcements, in
// their order. It reads up to o.Window ahead through a Pipeline, and scans
// whatever has arrived without waiting for more. An error from source comes
// after the matches before it.
func (s *Scanner) ScanAnnouncements(ctx context.Context, source iter.Seq2[Announcement, error], o StreamOptions) iter.Seq2[Match, error] {
	return s.scanStream(ctx, source, o.internal())
}

// ScanAnnouncementsSequential gives the same matches as ScanAnnouncements, but
// reads a window, scans it, and only then reads on. It is for benchmarks.
func (s *Scanner) ScanAnnouncementsSequential(ctx context.Context, source iter.Seq2[Announcement, error], o StreamOptions) iter.Seq2[Match, error] {
	options := o.internal()
	options.Sequential = true
	return s.scanStream(ctx, source, options)
}

func (s *Scanner) scanStream(ctx context.Context, source iter.Seq2[Announcement, error], o stream.Options[Announcement]) iter.Seq2[Match, error] {
	return iterate(func(emit func(Match) error) error {
		// The iterator may be ranged over more than once, and each loop has an emit of its own.
		options := o
		options.OnMatch = func(a *Announcement, metaAddress string) error {
			return emit(Match{Announcement: *a, MetaAddress: metaAddress})
		}
		err := stream.Scan(ctx, s.runner, source, options)
		return publicError(err, wordsFor(ctx, remedy.Scanning))
	})
}

func (o *StreamOptions) internal() stream.Options[Announcement] {
	return stream.Options[Announcement]{
		Keys:       internalKeys(o.Keys),
		Tags:       string(o.Tags),
		Window:     o.Window,
		FieldsOf:   announcementFields,
		OnProgress: progressHandler(o.OnProgress),
	}
}

func announcementFields(a *Announcement) stream.Fields {
	return stream.Fields{
		ID:              a.ID,
		TxHash:          a.TxHash,
		SchemeID:        a.SchemeID,
		StealthAddress:  a.StealthAddress,
		EphemeralPubKey: a.EphemeralPubKey,
		Metadata:        a.Metadata,
	}
}
