// Package upgrade holds data directories that releases wrote, and tests that they still open whole.
//
// The archives in testdata/VERSION must never be written again. To add those of a new release:
//
//	go test ./test/upgrade -run Record -release /path/to/redstart
package upgrade
