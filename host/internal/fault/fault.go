// Package fault holds errors and warnings as data, while they are inside the host.
// Package host words their remedies and turns them into its own Error before a caller sees them.
package fault

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/internal/remedy"
)

// Code is a kind of failure or of warning. The core has more of them than are named here.
type Code string

// These are the codes that the host itself raises or looks for.
const (
	InvalidArgument Code = "invalid_argument"
	InvalidKey      Code = "invalid_key"
	InvalidStore    Code = "invalid_store"
	StoreFailed     Code = "store_failed"
	NotRetained     Code = "not_retained"
	MissingLedgers  Code = "missing_ledgers"
	BadData         Code = "bad_data"
	Refused         Code = "refused"
	Stalled         Code = "stalled"
	ChainReset      Code = "chain_reset"
	Engine          Code = "engine"
	Closed          Code = "closed"
	NoAnnouncements Code = "no_announcements"
)

// Error is a failure or a warning, in the form in which the core reports it. It holds no secret.
type Error struct {
	Code Code `json:"code"`
	// Message says what happened. It does not include the remedy.
	Message string `json:"message"`
	// Remedy names a way out that involves an option or a file, or is empty.
	Remedy remedy.Code `json:"remedy"`

	// These ledgers are as in host.Error.
	CompleteLedger uint32 `json:"completeLedger"`
	MissingFrom    uint32 `json:"missingFrom"`
	MissingTo      uint32 `json:"missingTo"`
	OldestLedger   uint32 `json:"oldestLedger"`
	EarliestLedger uint32 `json:"earliestLedger"`

	// Cause is the error that the caller's store returned, or nil.
	Cause error `json:"-"`
}

func (e *Error) Error() string { return e.Message }

// BadArgument returns a failure whose code is InvalidArgument.
func BadArgument(format string, args ...any) *Error {
	return &Error{Code: InvalidArgument, Message: fmt.Sprintf(format, args...)}
}

// Decode reads one of the core's reports.
func Decode(report []byte) (*Error, error) {
	var e Error
	if err := json.Unmarshal(report, &e); err != nil {
		return nil, err
	}
	return &e, nil
}

// FromEngine explains an error that came up while the host was running the core.
// A refusal has the core's own account in it. Whatever has no account is a failure of the engine.
func FromEngine(err error) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	if refusal, ok := errors.AsType[engine.Refusal](err); ok {
		if failure, err := Decode([]byte(refusal)); err == nil {
			return failure
		}
	}
	return &Error{Code: Engine, Message: err.Error() + ". Try the other engine, and report this"}
}
