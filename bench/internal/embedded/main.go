// Embedded is the least Go program that hosts a server through the public
// package. It takes the server's flags, so that it can be measured like one.
package main

import (
	"log"
	"os"
	"slices"

	"github.com/redstartdb/redstart"
)

func main() {
	port := os.Args[slices.Index(os.Args, "--port")+1]
	if _, err := redstart.Start(redstart.Options{Addr: "127.0.0.1:" + port, Args: os.Args[1:]}); err != nil {
		log.Fatal(err)
	}
	select {}
}
