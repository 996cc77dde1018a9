package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/redstartdb/redstart/internal/config"
)

// Go cannot fork, so the program goes into the background by starting itself again. The child reads
// the parent's settings from its standard input, as a pipe among their sources cannot be read twice.
// On its descriptor 3 it reports startedWord, or why it could not start.
const (
	backgroundVariable = "REDSTART_IN_BACKGROUND"
	startedWord        = "started"
)

// wantsBackground is false where the end of this process would be taken for the end of the server.
func wantsBackground(settings *config.Settings) bool {
	return settings.Daemonize && settings.Supervisor() == "no" && os.Getpid() != 1
}

func startInBackground(settings *config.Settings) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	var input bytes.Buffer
	err = settings.Encode(&input)
	if err != nil {
		return err
	}
	reports, childsEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	child := &exec.Cmd{
		Path: program, Args: os.Args, Env: append(os.Environ(), backgroundVariable+"=1"),
		Stdin: &input, ExtraFiles: []*os.File{childsEnd}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err = errors.Join(child.Start(), childsEnd.Close())
	if err != nil {
		return err
	}
	report, err := io.ReadAll(reports)
	if err != nil || string(report) == startedWord {
		return err
	}
	_ = child.Wait() // The state says how it ended.
	if len(report) == 0 {
		return fmt.Errorf("the server ended while starting: %v", child.ProcessState)
	}
	return errors.New(string(report))
}

func serveInBackground() error {
	parent := os.NewFile(3, "parent")
	report := func(text string) {
		// Only the first report arrives, and only if the parent still waits.
		_, _ = parent.WriteString(text)
		_ = parent.Close()
	}
	settings, err := config.Decode(os.Stdin)
	if err == nil {
		err = serve(settings, func() { report(startedWord) })
	}
	if err != nil {
		report(err.Error())
	}
	return err
}
