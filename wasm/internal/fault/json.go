package fault

import "github.com/stealthscan/stealthscan/wasm/internal/json"

// JSON returns the error as hosts receive it.
func (e *Error) JSON() []byte {
	var out json.Object
	out.String("code", e.Code)
	out.String("message", e.Message)
	out.IntIfSet("completeLedger", int64(e.CompleteLedger))
	out.IntIfSet("missingFrom", int64(e.MissingFrom))
	out.IntIfSet("missingTo", int64(e.MissingTo))
	out.IntIfSet("oldestLedger", int64(e.OldestLedger))
	return out.Close()
}
