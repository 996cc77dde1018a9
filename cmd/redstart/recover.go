package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// recoverGroup lets a stopped member go on alone, after its group has lost its majority for good.
func recoverGroup(args []string) error {
	if len(args) != 1 || strings.HasPrefix(args[0], "-") {
		return errors.New("usage: redstart recover-group DIR")
	}
	address, err := group.Secede(vfs.OS, args[0])
	if err == nil {
		fmt.Printf("%s is now the only member of its group. Start it, empty the others' directories, and add each with GROUP ADD.\n", address)
	}
	return err
}
