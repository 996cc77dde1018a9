// Package admin tests, through sockets, the commands that administer a server and guard it.
package admin
