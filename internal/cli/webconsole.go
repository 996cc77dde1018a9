package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/console"
)

// assistTimeout keeps a silent server from holding up the typed line behind its hint.
const assistTimeout = 3 * time.Second

func (s *session) serveConsole(ctx context.Context, _ string) error {
	// A wrong address, password or database is best reported here.
	if err := s.connect(ctx); err != nil {
		return err
	}
	s.disconnect()
	home := console.Place{Address: s.address, DB: s.db}
	page, err := console.Listen(console.Config{Home: home, Dial: s.site().Dial, Prompt: newPagePrompt(s, home), Port: s.opts.consolePort})
	if err != nil {
		return err
	}
	s.out.print(page.URL() + "\n")
	if err := s.out.flush(); err != nil {
		return err
	}
	warn("Open this address in a browser. Whoever has it acts as you, until Ctrl-C.")
	return page.Serve(ctx)
}

// A pagePrompt is the prompt in the console's page: a session of its own, which goes where the page does.
type pagePrompt struct {
	*session
	home        console.Place
	homeNetwork string
	at          console.Place // where the page last was
}

func newPagePrompt(s *session, home console.Place) *pagePrompt {
	opts := *s.opts
	opts.format, opts.showPushes, opts.cluster = format{showsUTF8: true}, true, true
	own := *s
	own.opts, own.interactive = &opts, true
	return &pagePrompt{session: &own, home: home, homeNetwork: s.network, at: home}
}

func (p *pagePrompt) goTo(at console.Place) {
	if at == p.at {
		return
	}
	p.disconnect()
	p.at, p.network, p.address, p.db = at, p.opts.network, at.Address, at.DB
	if at.Address == p.home.Address {
		p.network = p.homeNetwork
	}
}

func (p *pagePrompt) Run(ctx context.Context, at console.Place, line string, out io.Writer) {
	p.out = &output{buffer: bufio.NewWriter(out), isPage: true}
	err := p.runAt(ctx, at, line)
	if err == errQuit {
		p.out.print("Close the page, and press Ctrl-C where redstart-cli runs.\n")
	} else if err != nil {
		p.out.printf("Error: %v\n", err)
	}
	_ = p.out.flush() // The page may have gone.
}

func (p *pagePrompt) runAt(ctx context.Context, at console.Place, line string) error {
	leavesTransaction := at != p.at && (p.inMulti || p.watching)
	p.goTo(at)
	if leavesTransaction {
		return errTransactionLost
	}
	if words, _ := splitWords(line); len(words) > 0 && strings.EqualFold(words[0], "connect") {
		return errors.New("choose the server at the top of the page")
	}
	if p.docs == nil {
		p.fetchDocs(ctx)
	}
	return p.runLine(ctx, line)
}

func (p *pagePrompt) Assist(ctx context.Context, at console.Place, line string) console.Assistance {
	p.out = &output{buffer: bufio.NewWriter(io.Discard)}
	if !p.inMulti && !p.watching { // Otherwise the next command must learn that its transaction is lost.
		p.goTo(at)
		if line != "" {
			p.fetchDocs(ctx)
		}
	}
	endings, _ := p.docs.complete(line)
	label := strings.Replace(p.prompt(), notConnected, "", 1) // It connects when it is used.
	return console.Assistance{Label: label, Hint: p.docs.hint(line), Endings: endings}
}

// fetchDocs connects, and asks once for the server's commands. Without them there are just no hints.
func (p *pagePrompt) fetchDocs(ctx context.Context) {
	// The page drops a hint's request at the next key, which must not close the connection.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), assistTimeout)
	defer cancel()
	wanted := p.connectionState
	if p.connect(ctx) != nil { // The next command tries again, and reports it.
		p.disconnect()
		p.connectionState = wanted
	}
	if p.conn != nil && p.docs == nil && !p.docsTried {
		defer p.closeOnCancel(ctx)()
		_ = p.loadDocs()
	}
}
