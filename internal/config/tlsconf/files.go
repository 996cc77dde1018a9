package tlsconf

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// readPEM passes over the mark that some editors put at the start of a file, as OpenSSL does.
func readPEM(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}

// LoadPair reads a certificate and its key.
func LoadPair(certFile, keyFile string) (tls.Certificate, error) {
	certificate, err := readPEM(certFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readPEM(keyFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil && bytes.Contains(key, []byte("ENCRYPTED")) {
		err = errors.New("the key is encrypted: decrypt it, and protect it with file permissions")
	}
	return pair, err
}

// AddFile trusts the certificates in a file.
func AddFile(pool *x509.CertPool, path string) error {
	text, err := readPEM(path)
	if err != nil {
		return err
	}
	if found := pool.AppendCertsFromPEM(text); !found {
		return fmt.Errorf("%q holds no certificate in PEM", path)
	}
	return nil
}

// AddDirectory skips whatever is not a readable certificate, as such directories hold other things too.
func AddDirectory(pool *x509.CertPool, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	found := false
	for _, entry := range entries {
		found = AddFile(pool, filepath.Join(dir, entry.Name())) == nil || found
	}
	if !found {
		return fmt.Errorf("%q holds no certificate in PEM", dir)
	}
	return nil
}
