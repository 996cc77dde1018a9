package cli

import (
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// No error here quotes what it refuses: a password that was put in the wrong place would show.

// setURI reads scheme://user:password@host:port/db. The password runs to the last @ and needs no
// escapes, so url.Parse, which ends it at a slash, will not do.
func (o *options) setURI(text string) error {
	scheme, rest, _ := strings.Cut(text, "://")
	switch strings.ToLower(scheme) {
	case "redis", "valkey":
	case "rediss", "valkeys":
		o.tls.enabled = true
	default:
		return errors.New("want redis://, rediss://, valkey:// or valkeys://")
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		user, password, hasUser := strings.Cut(rest[:at], ":")
		if hasUser {
			o.user, o.password = unescape(user), unescape(password)
		} else {
			o.password = unescape(user) // A lone word before the @ is the password.
		}
		rest = rest[at+1:]
	}
	server, err := url.Parse("//" + rest)
	if err != nil {
		return errors.New("want host:port after the password")
	}
	if server.Hostname() != "" {
		o.host = server.Hostname()
	}
	if server.Port() != "" {
		o.port = server.Port()
	}
	if db := strings.Trim(server.Path, "/"); db != "" {
		o.db, err = strconv.Atoi(db)
		if err != nil {
			return errors.New("the path is not a database number")
		}
	}
	return nil
}

// unescape decodes %HH, unless some % is not followed by two such digits: then nothing was escaped.
func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

// hostSyntax takes a name or an address, with the zone that IPv6 may add.
var hostSyntax = regexp.MustCompile(`^([\pL\pN_.-]*|[0-9A-Fa-f.]*:[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*(%[\w.-]+)?)$`)

func checkAddress(host, port string) error {
	if !hostSyntax.MatchString(host) {
		return errors.New("the host is neither a name nor an address; a URI needs -u")
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("the port is not a number up to 65535")
	}
	return nil
}
