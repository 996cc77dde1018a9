// Package tlsconf turns the tls-* settings into configurations for crypto/tls.
// Each call reads the files again, which is how certificates are replaced.
package tlsconf

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/config"
)

var clientAuth = map[string]tls.ClientAuthType{
	"yes": tls.RequireAndVerifyClientCert, "optional": tls.VerifyClientCertIfGiven, "no": tls.NoClientCert,
}

// Incoming is the configuration of the TLS port, or nil if that is off.
func Incoming(s *config.Settings) (*tls.Config, error) {
	if s.TLSPort == 0 {
		return nil, nil
	}
	c, err := common(s, s.TLSCertFile, s.TLSKeyFile)
	if err != nil {
		return nil, err
	}
	c.ClientAuth, c.ClientCAs = clientAuth[s.TLSAuthClients], c.RootCAs
	switch {
	case c.Certificates == nil:
		return nil, errors.New("tls-port needs tls-cert-file and tls-key-file")
	case c.ClientCAs == nil && c.ClientAuth != tls.NoClientCert:
		return nil, errors.New("checking clients' certificates needs tls-ca-cert-file or tls-ca-cert-dir; or set tls-auth-clients to no")
	}
	return c, nil
}

// Outgoing is the configuration for reaching a master, or nil if tls-replication is off.
func Outgoing(s *config.Settings, host string) (*tls.Config, error) {
	if !s.TLSReplication {
		return nil, nil
	}
	return Client(s, host)
}

// Client is the configuration for reaching another server.
//
// As on Redis, any certificate from the configured authorities will do, whatever
// its name. With none configured the system's are used, and then it must name host.
func Client(s *config.Settings, host string) (*tls.Config, error) {
	c, err := common(s, cmp.Or(s.TLSClientCertFile, s.TLSCertFile), cmp.Or(s.TLSClientKeyFile, s.TLSKeyFile))
	if err != nil {
		return nil, err
	}
	if c.ServerName = host; c.RootCAs != nil {
		acceptAnyName(c)
	}
	return c, nil
}

// Mutual is the configuration of both ends of a link between members of a group.
// Each accepts any certificate from the configured authorities.
func Mutual(s *config.Settings) (incoming, outgoing *tls.Config, err error) {
	c, err := common(s, s.TLSCertFile, s.TLSKeyFile)
	if err != nil {
		return nil, nil, err
	}
	if c.Certificates == nil || c.RootCAs == nil {
		return nil, nil, errors.New("group-tls needs tls-cert-file, tls-key-file, and tls-ca-cert-file or tls-ca-cert-dir")
	}
	c.ClientAuth, c.ClientCAs = tls.RequireAndVerifyClientCert, c.RootCAs
	c.SessionTicketsDisabled = true // Members do not resume sessions.
	outgoing, err = Client(s, "")
	return c, outgoing, err
}

func acceptAnyName(c *tls.Config) {
	c.InsecureSkipVerify = true // It is the only way to leave the name out of the check.
	c.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, c.RootCAs) }
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err
}

func common(s *config.Settings, certFile, keyFile string) (c *tls.Config, err error) {
	c = &tls.Config{SessionTicketsDisabled: !s.TLSSessionCaching}
	if c.MinVersion, c.MaxVersion, err = versions(s.TLSProtocols); err != nil {
		return nil, err
	}
	if c.MinVersion < tls.VersionTLS13 {
		c.CipherSuites, err = cipherSuites(s.TLSCiphers)
	}
	if err == nil && c.MaxVersion == tls.VersionTLS13 {
		err = checkModernSuites(s.TLSCipherSuites)
	}
	if err != nil {
		return nil, err
	}
	if certFile != "" || keyFile != "" {
		pair, err := LoadPair(s.Path(certFile), s.Path(keyFile))
		if err != nil {
			return nil, fmt.Errorf("loading the certificate %q with the key %q: %w", certFile, keyFile, err)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	c.RootCAs, err = authorities(s)
	return c, err
}

var versionsByName = map[string]uint16{
	"tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13,
}

func versions(names []string) (lowest, highest uint16, err error) {
	if len(names) == 0 {
		return tls.VersionTLS12, tls.VersionTLS13, nil
	}
	var allowed []uint16
	for _, name := range names {
		version, ok := versionsByName[strings.ToLower(name)]
		if !ok {
			return 0, 0, fmt.Errorf("tls-protocols: %q is not one of TLSv1, TLSv1.1, TLSv1.2 and TLSv1.3", name)
		}
		allowed = append(allowed, version)
	}
	slices.Sort(allowed)
	allowed = slices.Compact(allowed)
	if lowest, highest = allowed[0], allowed[len(allowed)-1]; int(highest-lowest) >= len(allowed) {
		return 0, 0, errors.New("tls-protocols: the versions must have no gap between them")
	}
	return lowest, highest, nil
}

// authorities returns nil if the settings name none.
func authorities(s *config.Settings) (*x509.CertPool, error) {
	if s.TLSCACertFile == "" && s.TLSCACertDir == "" {
		return nil, nil
	}
	pool := x509.NewCertPool()
	if s.TLSCACertFile != "" {
		if err := AddFile(pool, s.Path(s.TLSCACertFile)); err != nil {
			return nil, fmt.Errorf("tls-ca-cert-file: %w", err)
		}
	}
	if s.TLSCACertDir != "" {
		if err := AddDirectory(pool, s.Path(s.TLSCACertDir)); err != nil {
			return nil, fmt.Errorf("tls-ca-cert-dir: %w", err)
		}
	}
	return pool, nil
}
