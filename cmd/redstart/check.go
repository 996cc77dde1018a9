package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/storage/datadir"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const checkUsage = "usage: redstart check [--repair] DIR [--dbfilename NAME] [--appenddirname NAME] [--appendfilename NAME]"

// check verifies a data directory.
func check(args []string) error {
	repair := slices.Contains(args, "--repair")
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "--repair" })
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return errors.New(checkUsage)
	}
	settings, err := config.Parse(append([]string{"--dir"}, args...))
	if err != nil {
		return err
	}
	if err := group.RefuseMembersDirectory(vfs.OS, settings.Load().Dir, "it verifies its files whenever it starts"); err != nil {
		return err
	}
	return datadir.New(vfs.OS, settings.Load().Dir).Check(settings.Load(), repair,
		func(format string, args ...any) { fmt.Printf(format+"\n", args...) })
}
