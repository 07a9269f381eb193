//go:build unix

package delivery

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

// shell is a program that takes its script as its input.
func shell(t *testing.T, output io.Writer) *Program {
	program, err := Find("sh")
	if err != nil {
		t.Fatal(err)
	}
	program.Env, program.Output, program.Timeout = os.Environ(), output, time.Minute
	return program
}

func TestOnlyExit0Counts(t *testing.T) {
	for script, want := range map[string]string{"exit 1": "exit status 1", "kill -9 $$": "killed"} {
		if err := shell(t, nil).Run(t.Context(), []byte(script)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", script, err)
		}
	}
	unread := strings.Repeat("#", 1<<20)
	if err := shell(t, nil).Run(t.Context(), []byte("exit 0\n"+unread)); err != nil {
		t.Errorf("leaving input unread gave %v", err)
	}
}

func TestStoppingAProgramStopsItsChildren(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = reader.Read(make([]byte, 1))
		cancel()
	}()
	err = shell(t, writer).Run(ctx, []byte("trap '' TERM; (printf x; sleep 20; echo survived) & wait"))
	_ = writer.Close()
	// The pipe ends once no process holds it.
	if rest, _ := io.ReadAll(reader); !errors.Is(err, context.Canceled) || len(rest) > 0 {
		t.Errorf("got %v, and then %q", err, rest)
	}
}

func TestASuccessIsCountedAndLeavesTheLastFailure(t *testing.T) {
	var log Log
	failure := errors.New("exit status 1")
	for _, outcome := range []error{errors.New("an earlier one"), nil, failure, nil} {
		_ = log.NotePayment("the program", outcome)
	}
	_ = log.NoteTransfer("the webhook", nil)
	record := log.Record()
	if record.Payments != 2 || record.Transfers != 1 || !errors.Is(record.Failure, failure) || record.FailedAt.IsZero() {
		t.Errorf("%+v", record)
	}
}

func TestAScriptThatCannotStartGetsItsRemedy(t *testing.T) {
	for _, c := range []struct {
		script, want string
		mode         os.FileMode
	}{{"#!/bin/sh\r\nexit 0\r\n", "Windows line ends", 0o700}, {"exit 0\n", "#!/bin/sh", 0o700}, {"#!/bin/sh\n", "chmod +x", 0o600}} {
		path := t.TempDir() + "/credit"
		if err := os.WriteFile(path, []byte(c.script), c.mode); err != nil {
			t.Fatal(err)
		}
		program, err := Find(path)
		if err == nil {
			program.Timeout = time.Minute
			err = program.Run(t.Context(), nil)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave %v", c.script, err)
		}
	}
}
