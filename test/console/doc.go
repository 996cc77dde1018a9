// Package console tests "redstart-cli console" in headless Chromium, against real servers.
//
// With -screenshots DIR it saves a picture of each view there.
package console
