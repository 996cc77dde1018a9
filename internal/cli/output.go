package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

const (
	clearScreen = "\x1b[H\x1b[2J"
	clearRight  = "\x1b[K"
	clearBelow  = "\x1b[J"
	wrapOff     = "\x1b[?7l"
	wrapOn      = "\x1b[?7h"
	bold        = "\x1b[1m"
	grey        = "\x1b[90m"
	plain       = "\x1b[0m"
)

// An output is where replies go. Pipes and files get exact bytes; a terminal gets no control sequences but ours.
// The first write error sticks, and flush returns it.
type output struct {
	buffer     *bufio.Writer
	isTerminal bool
	isPage     bool // The console's prompt shows the text of a terminal, without its styles.
}

func newOutput(file *os.File) *output {
	return &output{buffer: bufio.NewWriter(file), isTerminal: isTerminal(file)}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func (o *output) print(text string) {
	if o.isTerminal || o.isPage {
		text = escapeControls(text)
	}
	_, _ = o.buffer.WriteString(text)
}

func (o *output) printf(format string, args ...any) { o.print(fmt.Sprintf(format, args...)) }

// control sends a sequence of our own, to a terminal only.
func (o *output) control(sequence string) {
	if o.isTerminal {
		_, _ = o.buffer.WriteString(sequence)
	}
}

func (o *output) styled(style, text string) {
	o.control(style)
	o.print(text)
	o.control(plain)
}

func (o *output) flush() error { return o.buffer.Flush() }

// warn writes a line to standard error.
func warn(text string) { fmt.Fprintln(os.Stderr, escapeControls(text)) }

func report(err error) {
	if !errors.Is(err, errReported) {
		warn("Error: " + err.Error())
	}
}

// escapeControls spells out, as \xHH, every byte that a terminal might act on instead of showing:
// control characters, text-direction overrides and broken UTF-8. Tabs and line ends stay.
func escapeControls(text string) string {
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		isLayout := r == '\n' || r == '\t' || strings.HasPrefix(text, "\r\n")
		if !isLayout && (unicode.In(r, unicode.Cc, unicode.Bidi_Control) || r == utf8.RuneError && size == 1) {
			for i := range size {
				fmt.Fprintf(&safe, `\x%02x`, text[i])
			}
		} else {
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

// oneLine makes a server's text fit for the line editor, which writes to the terminal by itself.
func oneLine(text string) string { return escapeControls(strings.Join(strings.Fields(text), " ")) }
