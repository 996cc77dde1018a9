package console

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dial(ctx context.Context, address string) (*client.Conn, error) {
	return client.Dial(ctx, "tcp", address, nil)
}

func serve(t *testing.T, address string) *Console {
	c, err := Listen(Config{Home: Place{Address: address}, Dial: dial})
	check(t, err)
	served := make(chan error)
	go func() { served <- c.Serve(t.Context()) }()
	t.Cleanup(func() { check(t, <-served) })
	return c
}

func send(t *testing.T, method, url, body string, change func(*http.Request)) (*http.Response, string) {
	t.Helper()
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	check(t, err)
	change(request)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	text, err := io.ReadAll(response.Body)
	check(t, err)
	check(t, response.Body.Close())
	return response, string(text)
}

func TestOnlyThePageIsAnswered(t *testing.T) {
	c := serve(t, "unused")
	for name, test := range map[string]struct {
		change func(*http.Request)
		status int
	}{
		"as printed":   {func(*http.Request) {}, http.StatusOK},
		"tunnel":       {func(r *http.Request) { r.Host, r.Header["Origin"] = "localhost:9", []string{"http://localhost:9"} }, http.StatusOK},
		"no token":     {func(r *http.Request) { r.URL.Path = strings.Replace(r.URL.Path, "/"+c.token, "", 1) }, http.StatusForbidden},
		"longer token": {func(r *http.Request) { r.URL.Path = strings.Replace(r.URL.Path, c.token, c.token+"A", 1) }, http.StatusForbidden},
		"other host":   {func(r *http.Request) { r.Host = "localhost.example" }, http.StatusForbidden},
		"other port":   {func(r *http.Request) { r.Header.Set("Origin", "http://127.0.0.1:9") }, http.StatusForbidden},
		"no origin":    {func(r *http.Request) { r.Header.Set("Origin", "null") }, http.StatusForbidden},
	} {
		for path, method := range map[string]string{"": "GET", "main.js": "GET", "api/start": "POST"} {
			response, _ := send(t, method, c.URL()+path, "", test.change)
			if response.StatusCode != test.status || response.Header.Get("Content-Security-Policy") != contentPolicy {
				t.Errorf("%s, /%s: got %s, %v", name, path, response.Status, response.Header)
			}
		}
	}
}

func TestReads(t *testing.T) {
	server, stranger := testpeer.Redis.Start(t), testpeer.Redis.Start(t)
	conn, err := dial(t.Context(), server.Addr)
	check(t, err)
	defer func() { _ = conn.Close() }()
	do := func(command string) {
		_, err := conn.Do(strings.Fields(command)...)
		check(t, err)
	}
	c := serve(t, server.Addr)
	expect := func(address, commands, want string) {
		t.Helper()
		_, got := send(t, "POST", c.URL()+"api/read", `{"address":"`+address+`","commands":`+commands+`}`, func(*http.Request) {})
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %.200q, want %q", commands, got, want)
		}
	}
	do("SET \xff \x00\xfe")
	do("SETRANGE huge 20000000 x")
	for _, commands := range []string{`[["DEL","ÿ"]]`, `[["DBSIZE"],["FLUSHALL"]]`, `[["SLOWLOG","RESET"]]`, `[["SLOWLOG|GET"]]`, `[["HOTKEYS"]]`, `[[]]`} {
		expect(server.Addr, commands, "only when it is typed")
	}
	expect(stranger.Addr, `[["DBSIZE"]]`, "not a member")
	expect(server.Addr, `[["TYPE","€"]]`, "malformed")
	expect(server.Addr, `[["GETRANGE","huge","0","-1"]]`, "too much to show")
	expect(server.Addr, `[["GETRANGE","ÿ","0","9"],["DBSIZE"],["HLEN","ÿ"]]`, `["\u0000þ","2",{"error":"WRONGTYPE`)

	do("ACL SETUSER default -client|no-touch")
	do("CLIENT KILL TYPE normal")
	expect(server.Addr, `[["TYPE","huge"]]`, `["string"]`)
	expect(server.Addr, `[["STRLEN","huge"]]`, "only with CLIENT NO-TOUCH")
	server.Kill()
	expect(server.Addr, `[["DBSIZE"]]`, "does not answer")
}

func FuzzBinary(f *testing.F) {
	f.Add("\x00\"é\xff<")
	f.Fuzz(func(t *testing.T, raw string) {
		text, err := json.Marshal(binary(raw))
		check(t, err)
		var back binary
		check(t, json.Unmarshal(text, &back))
		if string(back) != raw {
			t.Errorf("%q came back as %q", raw, back)
		}
	})
}
