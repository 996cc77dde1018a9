package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/redstartdb/redstart/internal/rewind"
)

const (
	journalUsage = "usage: redstart journal DIR [--command NAME,...] [--key KEY] [--context LINES]"
	rewindUsage  = "usage: redstart rewind DIR POSITION NEWDIR [--SETTING VALUE ...]"
)

// listJournal shows the writes that a directory has kept.
func listJournal(args []string) error {
	var filter rewind.Filter
	flags := flag.NewFlagSet("journal", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.IntVar(&filter.Context, "context", 3, "")
	flags.Func("command", "", func(names string) error {
		filter.Commands = append(filter.Commands, strings.Split(strings.ToLower(names), ",")...)
		return nil
	})
	flags.Func("key", "", func(key string) error {
		filter.Key = &key
		return nil
	})
	if len(args) == 0 || strings.HasPrefix(args[0], "-") || flags.Parse(args[1:]) != nil || flags.NArg() > 0 || filter.Context < 0 {
		return errors.New(journalUsage)
	}
	found, err := rewind.List(os.Stdout, args[0], filter)
	if err == nil && found == 0 {
		return errors.New("no such command is in the journal; journal-retention says how long it is kept after a compaction")
	}
	return err
}

// rewindData brings back the data as it was before a command.
func rewindData(args []string) error {
	if len(args) < 3 || strings.HasPrefix(args[0], "-") || strings.HasPrefix(args[2], "-") || len(args) > 3 && !strings.HasPrefix(args[3], "--") {
		return errors.New(rewindUsage)
	}
	before, err := rewind.ParsePosition(args[1])
	if err != nil {
		return err
	}
	path, err := rewind.Rewind(args[0], before, args[2], args[3:])
	if err == nil {
		fmt.Printf("%s has the data as it was before %v. Start a server on its directory, or load it with redstart-cli restore.\n", path, before)
	}
	return err
}
