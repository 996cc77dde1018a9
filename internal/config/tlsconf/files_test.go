package tlsconf

import (
	"crypto/x509"
	"os"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/config/tlsconf/tlstest"
)

func TestFilesAsUsersSaveThem(t *testing.T) {
	id := tlstest.New(t)
	edit := func(path string, change func(string) string) {
		text, err := os.ReadFile(path)
		if err == nil {
			err = os.WriteFile(path, []byte(change(string(text))), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, path := range []string{id.CertFile, id.KeyFile} {
		edit(path, func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") })
	}
	if _, err := LoadPair(id.CertFile, id.KeyFile); err != nil {
		t.Error(err)
	}
	if err := AddFile(x509.NewCertPool(), id.CertFile); err != nil {
		t.Error(err)
	}
	edit(id.KeyFile, func(string) string {
		return "-----BEGIN ENCRYPTED PRIVATE KEY-----\nAAAA\n-----END ENCRYPTED PRIVATE KEY-----\n"
	})
	if _, err := LoadPair(id.CertFile, id.KeyFile); err == nil || !strings.Contains(err.Error(), "is encrypted") {
		t.Errorf("an encrypted key gives %v", err)
	}
}
