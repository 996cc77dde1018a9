// Package backup tests backups, rewinds and live moves, with the real programs.
package backup
