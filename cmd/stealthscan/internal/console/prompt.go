package console

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"
)

// ErrNoTerminal means that there is nobody to ask.
var ErrNoTerminal = errors.New("there is no terminal to ask on")

// InIsTerminal reports whether a person types what In gives.
func (c *Console) InIsTerminal() bool { return asTerminal(c.In) != nil }

// AskSecret reads a line from the terminal without showing it.
func (c *Console) AskSecret(ctx context.Context, prompt string) (string, error) {
	terminal := asTerminal(c.In)
	if terminal == nil {
		opened, err := os.OpenFile(c.TerminalPath, os.O_RDWR, 0)
		if err != nil {
			return "", ErrNoTerminal
		}
		defer opened.Close()
		terminal = opened
	}
	fd := int(terminal.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return "", ErrNoTerminal
	}
	// After Ctrl-C the abandoned read is still waiting with the echo off, so it cannot restore the terminal itself.
	defer func() { _ = term.Restore(fd, before) }()
	fmt.Fprint(c.Err, Printable(prompt))
	defer fmt.Fprintln(c.Err)
	line, err := Await(ctx, func() ([]byte, error) { return term.ReadPassword(fd) })
	return string(line), err
}

// Await runs a call that cannot be cancelled, and abandons it if ctx ends first.
func Await[T any](ctx context.Context, call func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := call()
		done <- outcome{value, err}
	}()
	select {
	case result := <-done:
		return result.value, result.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
