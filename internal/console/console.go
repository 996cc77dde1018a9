// Package console is the web page of "redstart-cli console", and the loopback server behind it.
//
// The page, in web/, is plain JavaScript modules. It asks for what it shows through api/read, which passes
// on only the commands in reads.go, so no fault in the page can change data. What the user types goes through
// api/run to the CLI's own prompt. Keys and values travel as strings with one code point for each byte.
package console

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

//go:embed web
var embedded embed.FS

const (
	maxRequestBytes = 64 << 20
	contentPolicy   = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

// A Place is a database of a server.
type Place struct {
	Address string `json:"address"`
	DB      int    `json:"db"`
}

// A Prompt takes what the user types. Its methods are called one at a time.
type Prompt interface {
	// Run writes the outcome of a line, as it comes, until that ends or ctx does.
	Run(ctx context.Context, at Place, line string, out io.Writer)
	// Assist helps with a line that is being typed.
	Assist(ctx context.Context, at Place, line string) Assistance
}

// Assistance is what a prompt shows around a line.
type Assistance struct {
	Label   string   `json:"label"`
	Hint    string   `json:"hint"`
	Endings []string `json:"endings"` // of the last word
}

// Config says which server a console shows.
type Config struct {
	Home Place
	// Dial returns a RESP2 connection on which the user is logged in.
	Dial   func(ctx context.Context, address string) (*client.Conn, error)
	Prompt Prompt
	Port   int // on loopback; 0 is any that is free
}

// A Console is a listener, and the secret that its requests need.
type Console struct {
	Config
	listener   net.Listener
	token      string
	servers    *servers
	promptTurn chan struct{}
}

// Listen opens the console's port.
func Listen(config Config) (*Console, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(config.Port))
	if err != nil {
		return nil, err
	}
	return &Console{config, listener, rand.Text(), newServers(config), make(chan struct{}, 1)}, nil
}

// URL is the page's address. The token is in its path, as a cookie would also go to other ports of this host.
func (c *Console) URL() string { return "http://" + c.listener.Addr().String() + "/" + c.token + "/" }

// Serve answers requests until ctx ends.
func (c *Console) Serve(ctx context.Context) error {
	defer c.servers.close()
	page, _ := fs.Sub(embedded, "web") // The name is valid.
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(page))
	routes.HandleFunc("POST /api/start", c.start)
	routes.HandleFunc("POST /api/read", c.read)
	routes.HandleFunc("POST /api/run", c.atPrompt(c.run))
	routes.HandleFunc("POST /api/assist", c.atPrompt(c.assist))
	server := &http.Server{Handler: c.guard(http.StripPrefix("/"+c.token, routes)), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	err := server.Serve(c.listener)
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// guard keeps out other users of this machine (the token), other sites (Origin), and names that were made to point here (Host).
func (c *Console) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		host, _, _ := strings.Cut(r.Host, ":") // A tunnel may change the port.
		origin := r.Header.Get("Origin")
		token, _, closed := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case host != "127.0.0.1" && host != "localhost":
			http.Error(w, "The console answers only as 127.0.0.1 or localhost.", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "The console answers only its own page.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(token), []byte(c.token)) != 1 || !closed:
			http.Error(w, "Open the whole address that redstart-cli console printed.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

type request struct {
	Place
	Commands [][]binary `json:"commands"`
	Line     string     `json:"line"`
}

// parse reads a request, or answers that it is wrong.
func (c *Console) parse(w http.ResponseWriter, r *http.Request) (req request, ok bool) {
	// Only once the body has been read to its end does the request's context notice that the page has gone.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err == nil {
		err = json.Unmarshal(body, &req)
	}
	switch {
	case err != nil:
		http.Error(w, "The request is malformed or too large.", http.StatusBadRequest)
	case !c.servers.knows(req.Address):
		http.Error(w, "That server is not a member of this group or cluster.", http.StatusForbidden)
	default:
		return req, true
	}
	return req, false
}

func answer(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // The page may have gone.
}

func (c *Console) start(w http.ResponseWriter, _ *http.Request) {
	answer(w, map[string]any{"home": c.Home, "known": c.servers.addresses()})
}

func (c *Console) read(w http.ResponseWriter, r *http.Request) {
	req, ok := c.parse(w, r)
	if !ok {
		return
	}
	commands, err := checkReads(req.Commands)
	if err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	replies, err := c.servers.read(r.Context(), req.Place, commands)
	if err != nil {
		http.Error(w, explain(req.Address, err), http.StatusBadGateway)
		return
	}
	answer(w, encode(client.Value{Kind: client.Array, Elems: replies}))
}

// atPrompt has requests take turns at the prompt.
func (c *Console) atPrompt(serve func(context.Context, http.ResponseWriter, request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		req, ok := c.parse(w, r)
		if !ok {
			return
		}
		select {
		case c.promptTurn <- struct{}{}:
			defer func() { <-c.promptTurn }()
			serve(r.Context(), w, req)
		case <-r.Context().Done():
		}
	}
}

func (c *Console) run(ctx context.Context, w http.ResponseWriter, req request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	c.Prompt.Run(ctx, req.Place, req.Line, flushingWriter{w})
}

func (c *Console) assist(ctx context.Context, w http.ResponseWriter, req request) {
	answer(w, c.Prompt.Assist(ctx, req.Place, req.Line))
}

type flushingWriter struct{ http.ResponseWriter }

func (w flushingWriter) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p)
	return n, errors.Join(err, http.NewResponseController(w.ResponseWriter).Flush())
}
