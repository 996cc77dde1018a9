package tlsconf

import (
	"crypto/tls"
	"errors"
	"slices"
	"strings"
)

// suites are the ciphers that Go offers by default before TLS 1.3, with the words of OpenSSL's
// cipher lists that cover them: first the suite's name, then its classes.
var suites = map[uint16]string{
	tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256:       "ECDHE-ECDSA-AES128-GCM-SHA256 ECDSA aECDSA AES AES128 AESGCM TLSv1.2",
	tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384:       "ECDHE-ECDSA-AES256-GCM-SHA384 ECDSA aECDSA AES AES256 AESGCM TLSv1.2",
	tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256: "ECDHE-ECDSA-CHACHA20-POLY1305 ECDSA aECDSA CHACHA20 TLSv1.2",
	tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA:          "ECDHE-ECDSA-AES128-SHA ECDSA aECDSA AES AES128 CBC SHA SHA1 TLSv1 TLSv1.0",
	tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA:          "ECDHE-ECDSA-AES256-SHA ECDSA aECDSA AES AES256 CBC SHA SHA1 TLSv1 TLSv1.0",
	tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256:         "ECDHE-RSA-AES128-GCM-SHA256 aRSA AES AES128 AESGCM TLSv1.2",
	tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384:         "ECDHE-RSA-AES256-GCM-SHA384 aRSA AES AES256 AESGCM TLSv1.2",
	tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256:   "ECDHE-RSA-CHACHA20-POLY1305 aRSA CHACHA20 TLSv1.2",
	tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA:            "ECDHE-RSA-AES128-SHA aRSA AES AES128 CBC SHA SHA1 TLSv1 TLSv1.0",
	tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA:            "ECDHE-RSA-AES256-SHA aRSA AES AES256 CBC SHA SHA1 TLSv1 TLSv1.0",
}

const classesOfAll = " ALL DEFAULT HIGH ECDH ECDHE EECDH kECDHE kEECDH"

// cipherSuites returns those of Go's ciphers that an OpenSSL cipher list allows, and nil for an
// empty list. As in OpenSSL, a word that is not known covers no cipher. Go decides their order.
func cipherSuites(list string) (allowed []uint16, err error) {
	if list == "" {
		return nil, nil
	}
	rules := strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(":, ;", r) })
	for id, words := range suites {
		if allows(rules, strings.Fields(words+classesOfAll)) {
			allowed = append(allowed, id)
		}
	}
	if len(allowed) == 0 {
		return nil, errors.New("tls-ciphers allows none of the ciphers here, which are ECDHE with AES or CHACHA20")
	}
	slices.Sort(allowed)
	return allowed, nil
}

// allows follows the rules for one suite: a bare rule adds, - removes, ! forbids for good, and + only reorders.
func allows(rules, words []string) (allowed bool) {
	for _, rule := range rules {
		wanted := strings.Split(strings.TrimLeft(rule, "!-+"), "+")
		switch {
		case slices.ContainsFunc(wanted, func(word string) bool { return !slices.Contains(words, word) }):
		case rule[0] == '!':
			return false
		case rule[0] != '+':
			allowed = rule[0] != '-'
		}
	}
	return allowed
}

// checkModernSuites refuses a list for TLS 1.3 that leaves a suite out, as Go always offers all three.
func checkModernSuites(list string) error {
	names := strings.Split(list, ":")
	for _, id := range []uint16{tls.TLS_AES_128_GCM_SHA256, tls.TLS_AES_256_GCM_SHA384, tls.TLS_CHACHA20_POLY1305_SHA256} {
		if name := tls.CipherSuiteName(id); list != "" && !slices.Contains(names, name) {
			return errors.New("tls-ciphersuites: " + name + " cannot be turned off; add it, or set tls-protocols to TLSv1.2")
		}
	}
	return nil
}
