package tlsconf

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/testpeer"
)

var cipherLists = []string{
	"DEFAULT:!MEDIUM", "HIGH:!aNULL:!MD5", "ECDHE+AESGCM:ECDHE+CHACHA20:!AES128", "ALL:-AES:AES256:+CHACHA20:@STRENGTH",
	"ECDHE-RSA-AES256-GCM-SHA384,DHE-RSA-AES256-GCM-SHA384", "EECDH+aRSA !SHA1", "ALL:!TLSv1.2", "ALL:!RSA:!ECDSA:!SSLv3", "ALL:!CBC:!SHA256", "TLSv1.2",
}

func TestCipherListsAgainstOpenSSL(t *testing.T) {
	openssl := filepath.Join(filepath.Dir(testpeer.Redis.Program(t, "server")), "openssl") // the one that Redis uses
	for _, list := range cipherLists {
		output, err := exec.Command(openssl, "ciphers", list).Output()
		if err != nil {
			t.Fatal(err)
		}
		theirs := strings.Split(strings.TrimSpace(string(output)), ":")
		ours, _ := cipherSuites(list)
		for id, words := range suites {
			if name := strings.Fields(words)[0]; slices.Contains(ours, id) != slices.Contains(theirs, name) {
				t.Errorf("%s: wrong about %s", list, name)
			}
		}
	}
}

func TestCipherSettings(t *testing.T) {
	for flags, want := range map[string]int{
		"--tls-ciphers ECDHE+AESGCM":                                        4,
		"--tls-ciphers RC4":                                                 -1,
		"--tls-ciphers RC4 --tls-protocols TLSv1.3":                         0,
		"--tls-ciphersuites TLS_AES_256_GCM_SHA384":                         -1,
		"--tls-ciphersuites TLS_AES_256_GCM_SHA384 --tls-protocols TLSv1.2": 0,
		"--tls-ciphersuites TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256:TLS_AES_128_GCM_SHA256": 0,
	} {
		settings, err := config.Parse(strings.Fields(flags))
		if err != nil {
			t.Fatal(err)
		}
		got := -1
		if c, err := Client(settings.Load(), "host"); err == nil {
			got = len(c.CipherSuites)
		}
		if got != want {
			t.Errorf("%s: got %d suites, want %d", flags, got, want)
		}
	}
}

func FuzzCipherList(f *testing.F) {
	for _, list := range cipherLists {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		if allowed, err := cipherSuites(list + ":!ALL"); err == nil {
			t.Errorf("%v are allowed after all were forbidden", allowed)
		}
	})
}
