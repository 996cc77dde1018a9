package workload

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A Reply is a RESP2 or RESP3 value. Equal replies had equal bytes.
type Reply struct {
	Kind  byte    // the type byte
	Null  bool    // a length of -1
	Text  string  // of a scalar
	Items []Reply // of an aggregate; a map's keys and values alternate
	slack int64   // how far from this integer the clock may put another server's
}

// IsError reports whether the server refused the command.
func (r Reply) IsError() bool { return r.Kind == '-' }

func readReply(in *bufio.Reader) (Reply, error) {
	line, err := in.ReadString('\n')
	if err != nil {
		return Reply{}, err
	}
	text, ok := strings.CutSuffix(line[1:], "\r\n")
	if !ok || !strings.Contains("+-:_,#($=*~%>", line[:1]) {
		return Reply{}, fmt.Errorf("malformed reply %q", line)
	}
	r := Reply{Kind: line[0]}
	if strings.Contains("+-:_,#(", line[:1]) {
		r.Text = text
		return r, nil
	}
	n, err := strconv.Atoi(text)
	switch {
	case err != nil || n < -1 || strconv.Itoa(n) != text:
		return r, fmt.Errorf("malformed length %q", line)
	case n == -1:
		r.Null = true
	case r.Kind == '$' || r.Kind == '=':
		r.Text, err = readBulk(in, n)
	case r.Kind == '%':
		r.Items, err = readReplies(in, 2*n)
	default:
		r.Items, err = readReplies(in, n)
	}
	return r, err
}

// readReplies reads n replies, or returns those that came before an error.
func readReplies(in *bufio.Reader, n int) ([]Reply, error) {
	replies := make([]Reply, 0, min(n, 1024))
	for range n {
		r, err := readReply(in)
		if err != nil {
			return replies, err
		}
		replies = append(replies, r)
	}
	return replies, nil
}

func readBulk(in *bufio.Reader, n int) (string, error) {
	var body strings.Builder
	for body.Len() < n+2 {
		chunk, err := in.Peek(min(n+2-body.Len(), in.Size()))
		if err != nil {
			return "", io.ErrUnexpectedEOF
		}
		body.Write(chunk)
		_, _ = in.Discard(len(chunk)) // Peeked bytes are there.
	}
	text, ok := strings.CutSuffix(body.String(), "\r\n")
	if !ok {
		return "", fmt.Errorf("no CRLF after a string of %d bytes", n)
	}
	return text, nil
}

// String returns the reply on one line, with its type bytes: *[:1 $abc $-1(null)].
func (r Reply) String() string {
	kind := string(rune(r.Kind))
	switch {
	case r.Null:
		return kind + "-1(null)"
	case r.Items != nil:
		items := make([]string, len(r.Items))
		for i, item := range r.Items {
			items[i] = item.String()
		}
		return kind + "[" + strings.Join(items, " ") + "]"
	case r.Kind == '_':
		return kind + r.Text
	}
	return kind + quote(r.Text)
}

// quote returns text as one word for redis-cli.
func quote(text string) string {
	special := func(c rune) bool { return c <= ' ' || c > '~' || c == '"' || c == '\'' || c == '\\' }
	if text != "" && !strings.ContainsFunc(text, special) {
		return text
	}
	quoted := []byte{'"'}
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ' || c > '~':
			quoted = fmt.Appendf(quoted, `\x%02x`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}
