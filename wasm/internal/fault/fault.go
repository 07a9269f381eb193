// Package fault is the core's one error type. Hosts turn its code into an error of their own.
package fault

// The codes are public: docs/guarantees.md lists them.
const (
	InvalidArgument   = "invalid_argument"
	InvalidKey        = "invalid_key"
	InvalidCheckpoint = "invalid_checkpoint"
	WrongNetwork      = "wrong_network"
	ChainReset        = "chain_reset"
	NotRetained       = "not_retained"
	MissingLedgers    = "missing_ledgers"
	Refused           = "refused"
	Stalled           = "stalled"
	BadData           = "bad_data"
	Engine            = "engine"
)

// Error is a failure that a user will read. A zero ledger means "does not apply".
type Error struct {
	Code, Message          string
	CompleteLedger         uint32
	MissingFrom, MissingTo uint32
	OldestLedger           uint32
}

// New returns an error with no ledgers.
func New(code, message string) *Error { return &Error{Code: code, Message: message} }

func (e *Error) Error() string { return e.Message }
