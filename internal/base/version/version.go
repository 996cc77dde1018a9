// Package version names this release.
package version

const (
	// Number is Redstart's own version.
	Number = "0.1.0"
	// Redis is the release of Redis whose behaviour Redstart follows, and reports to clients.
	Redis = "8.8.0"
	// Valkey is the release that scripts written for Valkey are told of.
	Valkey = "9.1.0"
)
