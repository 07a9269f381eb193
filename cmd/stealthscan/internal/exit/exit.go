// Package exit decides how a command ends: with which exit code, and with what words for its error.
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

// The exit codes, which are the same for every command.
const (
	OK          = 0
	Failed      = 1
	BadInput    = 2
	Interrupted = 130
)

// InputError is a fault in an argument or a file, which the user must mend before trying again.
type InputError struct{ Err error }

func (e InputError) Error() string { return e.Err.Error() }
func (e InputError) Unwrap() error { return e.Err }

// BadInputf is fmt.Errorf for an InputError.
func BadInputf(format string, args ...any) error {
	return InputError{Err: fmt.Errorf(format, args...)}
}

// OutputError means that a match, a payment or a checkpoint could not be written.
// The command's progress is then ahead of what the user has, and must not be reported as done.
type OutputError struct{ Err error }

func (e OutputError) Error() string { return e.Err.Error() }
func (e OutputError) Unwrap() error { return e.Err }

// hostInputErrors are the host's errors that blame an argument or a file.
var hostInputErrors = []error{
	host.ErrInvalidArgument,
	host.ErrInvalidKey,
	host.ErrInvalidCheckpoint,
	host.ErrInvalidStore,
	host.ErrWrongNetwork,
}

// Code returns the exit code of a command that ran under ctx and returned err.
func Code(ctx context.Context, err error) int {
	switch {
	case err == nil:
		return OK
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return Interrupted
	case errors.Is(err, syscall.ENOSPC):
		// A full disk is no fault of the file that could not be written.
		return Failed
	case blamesInput(err):
		return BadInput
	default:
		return Failed
	}
}

func blamesInput(err error) bool {
	if errors.As(err, new(InputError)) {
		return true
	}
	return slices.ContainsFunc(hostInputErrors, func(target error) bool { return errors.Is(err, target) })
}

// Describe words an error for stderr, with no secret in it.
// The command line's own errors may quote a path, where a key or a URL may have been typed by mistake.
// The host knows its URLs and has already shortened them, so only keys are hidden in its errors.
func Describe(err error) string {
	if errors.As(err, new(*host.Error)) {
		return typed.HideKeys(err.Error())
	}
	return typed.HideKeys(typed.HideURLs(err.Error()))
}

// DescribePath hides the keys and URLs in a path. It is needed where Describe would not do that:
// outside an error, and in an error that wraps one of the host's.
func DescribePath(path string) string {
	return typed.HideKeys(typed.HideURLs(path))
}
