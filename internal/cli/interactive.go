package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"unicode/utf8"

	"github.com/ergochat/readline"
	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// interact reads commands at a prompt until the user leaves.
func (s *session) interact(ctx context.Context) error {
	s.interactive = true
	assist := &assistant{session: s}
	editor, err := readline.NewFromConfig(&readline.Config{
		HistoryLimit:           historyLines,
		HistorySearchFold:      true,
		DisableAutoSaveHistory: true,
		AutoComplete:           assist,
		Listener:               assist.drawHint,
		FuncFilterInputRune:    assist.eraseHint,
	})
	if err != nil {
		return err
	}
	defer func() { _ = editor.Close() }() // The terminal is restored after each line.
	past := openHistory(editor)
	job := s.connect
	for s.runInterruptibly(ctx, job) {
		editor.SetPrompt(s.prompt())
		line, err := editor.ReadLine()
		switch {
		case err == readline.ErrInterrupt && assist.lineBegun: // Only the line is dropped.
		case err == readline.ErrInterrupt || err == io.EOF:
			return nil
		case err != nil:
			return err
		}
		past.add(line)
		job = func(ctx context.Context) error { return s.runLine(ctx, line) }
	}
	return nil
}

// runInterruptibly runs a job that Ctrl-C may cut short, and reports whether to prompt again.
func (s *session) runInterruptibly(parent context.Context, job func(context.Context) error) bool {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt)
	defer stop()
	conn, inTransaction := s.conn, s.inMulti || s.watching
	err := errors.Join(job(ctx), s.out.flush())
	if inTransaction && s.conn != conn {
		warn("MULTI and WATCH ended with the connection.")
	}
	switch {
	case errors.Is(err, errQuit):
		return false
	case ctx.Err() != nil && conn != nil: // The interruption closed a working connection.
		s.out.print("\n")
		return s.runInterruptibly(parent, s.connect)
	case err != nil:
		report(err)
	}
	if s.conn != nil && !s.docsTried {
		defer s.closeOnCancel(ctx)()
		_ = s.loadDocs() // Before AUTH, say, there are just no hints.
	}
	return s.out.flush() == nil
}

const notConnected = "(not connected)"

func (s *session) prompt() string {
	prompt := oneLine(s.address)
	if s.conn == nil {
		prompt += notConnected
	}
	if s.db != 0 {
		prompt += fmt.Sprintf("[%d]", s.db)
	}
	if s.inMulti {
		prompt += "(TX)"
	}
	return prompt + "> "
}

// An assistant completes words and shows hints. The editor does not know of the hint:
// it is drawn to the right of the cursor after a key is handled, and erased before the next one is.
type assistant struct {
	*session
	hintShown, lineBegun bool
}

// Do implements readline.AutoCompleter.
func (a *assistant) Do(line []rune, cursor int) (endings [][]rune, begunLength int) {
	texts, begun := a.docs.complete(string(line[:cursor]))
	for _, text := range texts {
		endings = append(endings, []rune(text))
	}
	return endings, utf8.RuneCountInString(begun)
}

func (a *assistant) drawHint(line []rune, cursor int, _ rune) (newLine []rune, newCursor int, changed bool) {
	a.lineBegun = len(line) > 0
	columns, _, err := term.GetSize(int(os.Stdout.Fd()))
	// The last column stays free, so that the hint never wraps. The length is checked first to keep long pastes quick.
	if err != nil || cursor != len(line) || len(line) >= columns {
		return nil, 0, false
	}
	room := columns - 1 - runewidth.StringWidth(a.prompt()+string(line))
	if hint := runewidth.Truncate(a.docs.hint(string(line)), room, ""); room > 0 && hint != "" {
		a.out.styled(grey, hint)
		a.out.control(fmt.Sprintf("\x1b[%dD", runewidth.StringWidth(hint)))
		a.hintShown = a.out.flush() == nil
	}
	return nil, 0, false
}

func (a *assistant) eraseHint(key rune) (sameKey rune, handle bool) {
	if a.hintShown {
		a.out.control(clearRight)
		a.hintShown = a.out.flush() != nil
	}
	return key, true
}
