package exit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/mask/typed"
)

const (
	OK          = 0
	Failed      = 1
	BadInput    = 2
	Interrupted = 130
)

// InputError is a fault in an argument or a file.
type InputError struct{ Err error }

func (e InputError) Error() string { return e.Err.Error() }

func (e InputError) Unwrap() error { return e.Err }

func BadInputf(format string, args ...any) error { return InputError{fmt.Errorf(format, args...)} }

func Code(ctx context.Context, err error) int {
	isErr := func(target error) bool { return errors.Is(err, target) }
	switch {
	case err == nil:
		return OK
	case ctx.Err() != nil && isErr(ctx.Err()):
		return Interrupted
	case isErr(syscall.ENOSPC):
		return Failed
	case errors.As(err, new(InputError)),
		slices.ContainsFunc([]error{host.ErrInvalidArgument, host.ErrInvalidKey, host.ErrInvalidCheckpoint, host.ErrInvalidStore, host.ErrWrongNetwork}, isErr):
		return BadInput
	}
	return Failed
}

// Describe words an error for stderr. Ours may quote a path, where a key or a URL
// may have been typed by mistake. The host knows its URLs, and has shortened them.
func Describe(err error) string {
	if errors.As(err, new(*host.Error)) {
		return typed.HideKeys(err.Error())
	}
	return typed.HideKeys(typed.HideURLs(err.Error()))
}

// DescribePath is for a path outside an error, or beside one of the host's, where describe leaves URLs alone.
func DescribePath(path string) string { return typed.HideKeys(typed.HideURLs(path)) }

// OutputError means that a match or a checkpoint could not be written, so the scan's progress is not what was kept.
type OutputError struct{ Err error }

func (e OutputError) Error() string { return e.Err.Error() }

func (e OutputError) Unwrap() error { return e.Err }
