package cli

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/redstartdb/redstart/internal/config/tlsconf"
)

type tlsOptions struct {
	enabled, insecure                                bool
	serverName, authorities, authorityDir, cert, key string
	// forSource means that move-in has a source with TLS, so certificates have a use even without --tls.
	forSource bool
}

// config returns nil for a plain connection.
func (o tlsOptions) config() (*tls.Config, error) {
	if !o.enabled {
		if o != (tlsOptions{}) && !o.forSource {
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
		cert, err := tlsconf.LoadPair(o.cert, o.key)
		if err != nil {
			return nil, fmt.Errorf("--cert and --key: %w", err)
		}
		config.Certificates = []tls.Certificate{cert}
	}
	return config, nil
}

func (o tlsOptions) trusted() (pool *x509.CertPool, err error) {
	pool = x509.NewCertPool()
	if o.authorities != "" {
		err = tlsconf.AddFile(pool, o.authorities)
	}
	if o.authorityDir != "" && err == nil {
		err = tlsconf.AddDirectory(pool, o.authorityDir)
	}
	return pool, err
}
