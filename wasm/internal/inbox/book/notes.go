package book

// Notes holds a value for each of some numbered things. The parts of an inbox keep their own state in these, and none in the book.
type Notes[T any] []T

// At returns the note for an index, which starts out as zero. The pointer holds until the next call.
func (n *Notes[T]) At(index int) *T {
	var zero T
	for len(*n) <= index {
		*n = append(*n, zero)
	}
	return &(*n)[index]
}

// PaymentNotes holds a value for each payment.
type PaymentNotes[T any] struct{ byAccount Notes[Notes[T]] }

// Of is At for a payment.
func (n *PaymentNotes[T]) Of(p *Payment) *T { return n.byAccount.At(p.Account.Index).At(p.index) }
