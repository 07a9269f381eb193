package main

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
	exitOK          = 0
	exitFailed      = 1
	exitBadInput    = 2
	exitInterrupted = 130
)

// inputError is a fault in an argument or a file.
type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

func badInput(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

func exitCode(ctx context.Context, err error) int {
	isErr := func(target error) bool { return errors.Is(err, target) }
	switch {
	case err == nil:
		return exitOK
	case ctx.Err() != nil && isErr(ctx.Err()):
		return exitInterrupted
	case isErr(syscall.ENOSPC):
		return exitFailed
	case errors.As(err, new(inputError)),
		slices.ContainsFunc([]error{host.ErrInvalidArgument, host.ErrInvalidKey, host.ErrInvalidCheckpoint, host.ErrInvalidStore, host.ErrWrongNetwork}, isErr):
		return exitBadInput
	}
	return exitFailed
}

// describe words an error for stderr. Ours may quote a path, where a key or a URL
// may have been typed by mistake. The host knows its URLs, and has shortened them.
func describe(err error) string {
	if errors.As(err, new(*host.Error)) {
		return typed.HideKeys(err.Error())
	}
	return typed.HideKeys(typed.HideURLs(err.Error()))
}

// describePath is for a path outside an error, or beside one of the host's, where describe leaves URLs alone.
func describePath(path string) string { return typed.HideKeys(typed.HideURLs(path)) }
