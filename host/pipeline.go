package host

import (
	"iter"

	"github.com/stealthscan/stealthscan/host/internal/pipeline"
)

// Pipeline yields the items of source, which it keeps pulling on another
// goroutine while the caller works, up to capacity items ahead. An error is the
// last item, and comes after those before it. A panic in source is raised in the caller.
//
// Leaving the loop stops source when it next yields. The loop waits briefly for
// that, but does not hang on a source that is blocked: give such a source a context.
func Pipeline[T any](source iter.Seq2[T, error], capacity int) iter.Seq2[T, error] {
	return pipeline.ReadAhead(source, capacity)
}
