// Package console is the command's contact with a person: messages, prompts and the progress bar.
package console

import (
	"fmt"
	"io"
	"os"
	"runtime"

	"golang.org/x/term"
)

// Console is what a command has of its process. Results go to Out, and all else to Err.
// It is for one goroutine at a time.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
	Getenv   func(name string) string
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

// SyncOut puts what was printed on the disk, if Out is a file. It is safe for concurrent use.
func (c *Console) SyncOut() error {
	if file, ok := c.Out.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file.Sync()
		}
	}
	return nil
}

// OutMayBeClosed reports whether Out looks as a stdout does that was closed from the start.
// Go's runtime opens the null device in its place for reading too, which a shell's redirection does not.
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
	out, outErr := file.Stat()
	null, nullErr := os.Stat(os.DevNull)
	return outErr == nil && nullErr == nil && os.SameFile(out, null)
}

// Interactive reports whether Err is a terminal that can redraw a line.
func (c *Console) Interactive() bool {
	return asTerminal(c.Err) != nil && c.Getenv("TERM") != "dumb"
}

// Width is the number of columns of an interactive console.
func (c *Console) Width() int {
	if terminal := asTerminal(c.Err); terminal != nil {
		if width, _, err := term.GetSize(int(terminal.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return 80
}

// ShowStatus draws a line on an interactive console, which the next output replaces.
func (c *Console) ShowStatus(line string) {
	if c.Interactive() {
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

func asTerminal(stream any) *os.File {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}
