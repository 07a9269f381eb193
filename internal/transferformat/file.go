package transferformat

import (
	"errors"

	"github.com/stealthscan/stealthscan/internal/packformat"
)

// MaxRows bounds the rows of one file.
const MaxRows = 100_000

var errMalformed = errors.New("its rows are malformed, or are not those that its header describes")

// ReadFile passes on each row of a file that Entry.Check has accepted. After an error, none of them may be used.
func ReadFile(file []byte, entry packformat.Entry, take func(*Row)) error {
	reader := NewReader(file[packformat.HeaderSize:])
	count := 0
	for reader.Next() {
		if !entry.Span().Has(reader.Row.Filed) || count == min(entry.Rows, MaxRows) {
			return errMalformed
		}
		count++
		take(&reader.Row)
	}
	if !reader.OK() || count != entry.Rows {
		return errMalformed
	}
	return nil
}
