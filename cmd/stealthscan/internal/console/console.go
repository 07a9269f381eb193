// Package console is the command's contact with a person: messages, prompts and the progress bar.
package console

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"

	"golang.org/x/term"
)

// Console is what a command has of its process. Results go to Out, and all else to Err.
// Only one goroutine may use it at a time.
type Console struct {
	In     io.Reader
	Out    io.Writer
	Err    io.Writer
	Getenv func(name string) string
	// TerminalPath is where to prompt when In is not a terminal. Empty means nowhere.
	TerminalPath string

	// statusShown is whether the cursor is on a line that the next output must erase.
	statusShown bool
}

// System returns the console of this process.
func System() *Console {
	terminal := "/dev/tty"
	if runtime.GOOS == "windows" {
		terminal = "CONIN$"
	}
	return &Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Getenv: os.Getenv, TerminalPath: terminal}
}

// Say writes a line to Err, with no character that a terminal would obey.
func (c *Console) Say(format string, args ...any) {
	c.ClearStatus()
	fmt.Fprintln(c.Err, Printable(fmt.Sprintf(format, args...)))
}

// Print writes a line to Out, in one write.
func (c *Console) Print(line string) error {
	c.ClearStatus()
	if _, err := io.WriteString(c.Out, line+"\n"); err != nil {
		return fmt.Errorf("cannot write to stdout: %w", err)
	}
	return nil
}

// PrintJSON writes a value to Out as one line of JSON.
func (c *Console) PrintJSON(value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.Print(string(line))
}

// SyncOut puts what was printed on the disk, if Out is a file. It is safe for concurrent use.
func (c *Console) SyncOut() error {
	file, ok := c.Out.(*os.File)
	if !ok {
		return nil
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return file.Sync()
	}
	return nil
}

// OutMayBeClosed reports whether the process seems to have been started with its stdout closed.
// Go's runtime then opens the null device in its place, for reading as well as writing.
// A shell that redirects to the null device opens it for writing alone, so a read tells the two apart.
func (c *Console) OutMayBeClosed() bool {
	if !c.OutIsDiscarded() {
		return false
	}
	_, err := c.Out.(*os.File).Read(make([]byte, 1))
	return err == io.EOF
}

// OutIsDiscarded reports whether Out is the null device.
func (c *Console) OutIsDiscarded() bool {
	file, ok := c.Out.(*os.File)
	if !ok || runtime.GOOS == "windows" {
		return false
	}
	out, err := file.Stat()
	if err != nil {
		return false
	}
	null, err := os.Stat(os.DevNull)
	return err == nil && os.SameFile(out, null)
}

// Interactive reports whether Err is a terminal that can redraw a line.
func (c *Console) Interactive() bool {
	return asTerminal(c.Err) != nil && c.Getenv("TERM") != "dumb"
}

// Width returns the number of columns of an interactive console.
func (c *Console) Width() int {
	const usualWidth = 80
	terminal := asTerminal(c.Err)
	if terminal == nil {
		return usualWidth
	}
	width, _, err := term.GetSize(int(terminal.Fd()))
	if err != nil || width <= 0 {
		return usualWidth
	}
	return width
}

// ShowStatus draws a line on an interactive console, which the next output replaces.
func (c *Console) ShowStatus(line string) {
	if c.Interactive() {
		// The line is cut or padded to one column short of the width, so that the cursor never wraps.
		room := c.Width() - 1
		fmt.Fprintf(c.Err, "\r%-*.*s\r", room, room, line)
		c.statusShown = true
	}
}

// ClearStatus erases the status line. Spaces do it on every terminal, where escape codes do not.
func (c *Console) ClearStatus() {
	if c.statusShown {
		c.ShowStatus("")
		c.statusShown = false
	}
}

// asTerminal returns nil if the stream is not a terminal.
func asTerminal(stream any) *os.File {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}
