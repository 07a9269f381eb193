package rpc

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
)

// reach finds the widest span that a server will answer. Providers cap it in words of
// their own, and a slow database times out on it, so all that can be done is to try.
type reach struct {
	// span is what to ask for. It lies from worked, which has been answered, up to refused, which has not, or is zero.
	span, worked, refused uint32
	// gaveUpAfter is how long we waited for the refused span, if it was we who ended it.
	gaveUpAfter int64
	successes   int
}

// fail takes in a request that may have been too wide, after so many others for the same ledgers.
// It reports whether a server's own reply has made the span narrower.
func (r *reach) fail(piece span.Span, narrowings int, end fetch.Ending) (learned bool) {
	width := piece.Len()
	if width <= r.worked && narrowings == 0 {
		return false // as wide a one has worked, so this is likelier to be chance
	}
	if width <= r.worked {
		r.worked = 0
	}
	if r.refused == 0 || width < r.refused {
		r.refused, r.gaveUpAfter = width, 0
	}
	if end.Cut == fetch.Silent {
		r.gaveUpAfter = end.Took
	}
	before := r.span
	r.span = max(min(r.span, width/4), r.worked, 1)
	r.successes = 0
	return r.span < before && end.Status == fetch.StatusOK && end.Cut == fetch.NotCut
}

// succeed takes in a request whose reply began after some milliseconds.
func (r *reach) succeed(width uint32, latency int64) {
	// A limit may be lifted, or may have been chance.
	const forgetAfter = 32
	r.worked, r.successes = max(r.worked, width), r.successes+1
	switch {
	case r.refused == 0:
		r.span = min(max(r.span, 2*width), maxSpan)
	case width >= r.refused, r.gaveUpAfter > 0 && 4*latency >= 3*r.gaveUpAfter:
		// The width was not the cause: as wide a one has worked, or a narrow one is just as slow.
		*r = reach{span: maxSpan, worked: r.worked}
	case r.successes >= forgetAfter:
		r.refused, r.gaveUpAfter = 0, 0
	case r.refused-r.worked > r.worked/4 && 2*width >= r.span:
		r.span = max(min((r.worked+r.refused)/2, 4*r.worked), r.worked)
	}
}
