package cli

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

type tlsOptions struct {
	enabled, insecure                                bool
	serverName, authorities, authorityDir, cert, key string
}

// config returns nil for a plain connection.
func (o tlsOptions) config() (*tls.Config, error) {
	if !o.enabled {
		if o != (tlsOptions{}) {
			return nil, errors.New("--cacert, --cacertdir, --cert, --key, --sni and --insecure need --tls")
		}
		return nil, nil
	}
	config := &tls.Config{ServerName: o.serverName, InsecureSkipVerify: o.insecure}
	if o.authorities != "" || o.authorityDir != "" {
		var err error
		config.RootCAs, err = o.trusted()
		if err != nil {
			return nil, err
		}
	}
	if o.cert != "" || o.key != "" {
		cert, err := tls.LoadX509KeyPair(o.cert, o.key)
		if err != nil {
			return nil, fmt.Errorf("--cert and --key: %w", err)
		}
		config.Certificates = []tls.Certificate{cert}
	}
	return config, nil
}

func (o tlsOptions) trusted() (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if o.authorities != "" {
		pem, err := os.ReadFile(o.authorities)
		if err != nil {
			return nil, err
		}
		found := pool.AppendCertsFromPEM(pem)
		if !found {
			return nil, fmt.Errorf("%s holds no PEM certificate", o.authorities)
		}
	}
	if o.authorityDir != "" {
		entries, err := os.ReadDir(o.authorityDir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			pem, _ := os.ReadFile(filepath.Join(o.authorityDir, entry.Name())) // Such a directory holds other things too.
			pool.AppendCertsFromPEM(pem)
		}
	}
	return pool, nil
}
