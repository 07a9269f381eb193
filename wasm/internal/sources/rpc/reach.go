package rpc

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
)

// reach finds the widest span that a server will answer. Providers cap it in words of
// their own, and a slow database times out on it, so all that can be done is to try.
// Every width is a count of ledgers.
type reach struct {
	// span is the width to ask for. It is at least one, and at most maxSpan.
	span uint32
	// worked is the widest request that has been answered, or zero if that width has since failed.
	worked uint32
	// refused is the narrowest request that has failed, or zero if no limit is suspected.
	refused uint32
	// gaveUpAfter is how many milliseconds we waited for a refused span, or zero if the server ended it.
	gaveUpAfter int64
	// successes counts the answers since the last failure.
	successes int
}

// fail takes in a request that may have been too wide, after so many others for the same ledgers.
// It reports whether a server's own reply has made the span narrower.
func (r *reach) fail(piece span.Span, narrowings int, end fetch.Ending) (learned bool) {
	width := piece.Len()
	if width <= r.worked {
		if narrowings == 0 {
			// A request as wide has worked, so a first failure is likelier to be chance.
			return false
		}
		r.worked = 0
	}
	if r.refused == 0 || width < r.refused {
		r.refused = width
		r.gaveUpAfter = 0
	}
	if end.Cut == fetch.Silent {
		r.gaveUpAfter = end.Took
	}
	before := r.span
	r.span = max(min(r.span, width/4), r.worked, 1)
	r.successes = 0
	serverReplied := end.Status == fetch.StatusOK && end.Cut == fetch.NotCut
	return serverReplied && r.span < before
}

// succeed takes in a request whose reply began after some milliseconds.
func (r *reach) succeed(width uint32, latency int64) {
	// A limit is forgotten after this many successes, since it may have been lifted, or may have been chance.
	const forgetAfter = 32
	r.worked = max(r.worked, width)
	r.successes++

	justAsSlow := r.gaveUpAfter > 0 && 4*latency >= 3*r.gaveUpAfter
	limitIsVague := r.refused-r.worked > r.worked/4
	testedSpan := 2*width >= r.span
	switch {
	case r.refused == 0:
		r.span = min(max(r.span, 2*width), maxSpan)
	case width >= r.refused || justAsSlow:
		// The width was not the cause: a request as wide has worked, or a narrow one is just as slow.
		*r = reach{span: maxSpan, worked: r.worked}
	case r.successes >= forgetAfter:
		r.refused = 0
		r.gaveUpAfter = 0
	case limitIsVague && testedSpan:
		halfway := (r.worked + r.refused) / 2
		r.span = max(min(halfway, 4*r.worked), r.worked)
	}
}
