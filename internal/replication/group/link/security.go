package link

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
)

const keyStretchRounds = 100_000

// SharedSecret returns the TLS of members that know a secret. Each derives the
// same key from it, and accepts only that key, so TLS does the proving and encrypts too.
func SharedSecret(secret string) (*Security, error) {
	seed, err := pbkdf2.Key(sha256.New, secret, []byte(protocol), keyStretchRounds, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	public := key.Public().(ed25519.PublicKey)
	certificate, err := x509.CreateCertificate(rand.Reader, new(x509.Certificate), new(x509.Certificate), public, key)
	if err != nil {
		return nil, err
	}
	both := &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, // There is no authority: VerifyConnection checks the key itself.
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errors.New("the other member has a different group-secret")
			}
			return nil
		},
	}
	return &Security{both, both}, nil
}
