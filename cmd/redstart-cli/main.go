// Command redstart-cli talks to Redstart, Redis and Valkey servers. See docs/cli.md.
package main

import (
	"os"

	"github.com/redstartdb/redstart/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
