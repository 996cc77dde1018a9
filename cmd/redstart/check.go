package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/storage/datadir"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const checkUsage = "usage: redstart check [--repair] DIR [--dbfilename NAME] [--appenddirname NAME] [--appendfilename NAME]\n" +
	"       redstart check FILE.rdb"

// check verifies a data directory, or a lone RDB file.
func check(args []string) error {
	repair := slices.Contains(args, "--repair")
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "--repair" })
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return errors.New(checkUsage)
	}
	report := func(format string, args ...any) { fmt.Printf(format+"\n", args...) }
	switch info, err := os.Stat(args[0]); {
	case err != nil:
		return err
	case !info.IsDir() && (repair || len(args) > 1):
		return errors.New(checkUsage)
	case !info.IsDir():
		return datadir.CheckFile(vfs.OS, args[0], report)
	}
	settings, err := config.Parse(append([]string{"--dir"}, args...))
	if err != nil {
		return err
	}
	if err := group.RefuseMembersDirectory(vfs.OS, settings.Load().Dir, "it verifies its files whenever it starts"); err != nil {
		return err
	}
	return datadir.New(vfs.OS, settings.Load().Dir).Check(settings.Load(), repair, report)
}
