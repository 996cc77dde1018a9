package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/redstartdb/redstart/internal/testpeer"
)

// patience is how long a reader waits for what should happen soon.
const patience = time.Minute

var (
	comment      = regexp.MustCompile(`(^|\s+)#.*`)
	repeatUntil  = regexp.MustCompile(`# repeat until it shows (.*)`)
	dockerRun    = regexp.MustCompile(`^docker run( -[vp] \S+)* redstart`)
	startsServer = regexp.MustCompile(`^(redstart|docker-entrypoint.sh( redis-server)?)($| -| \S+\.conf)`)
	staysRunning = regexp.MustCompile(`^redstart-cli (console|P?SUBSCRIBE)\b`)
	otherServer  = regexp.MustCompile(`(?:^|[\s|;&(])(?:redstart|docker-entrypoint.sh|(?:redis|valkey)-\w+)(?:$|\s+(\S+))`)
	tools        = []string{"check", "journal", "rewind", "--version"} // These do not listen.
	dataDir      = regexp.MustCompile(`--dir \S+`)
	// Programs run as they were built, and files keep their owner.
	shortcuts = strings.NewReplacer("\\\n", " ", "go run ./cmd/", "", " -o redstart -g redstart", "")
)

// shell runs commands, each of which must succeed. Those that would keep a terminal go on in the background.
func (r *reader) shell(script string) {
	for written := range strings.Lines(shortcuts.Replace(script)) {
		line := strings.TrimSpace(comment.ReplaceAllString(written, ""))
		line = dockerRun.ReplaceAllString(line, "docker-entrypoint.sh")
		switch {
		case line == "":
		case needsRepository.MatchString(line):
			r.checkBuildCommand(line)
		case line == "systemctl start redstart":
			r.startService()
		case line == "systemctl stop redstart":
			r.stop("")
		case startsServer.MatchString(line) && !strings.Contains(line, "--version"):
			r.startServer(line)
		case staysRunning.MatchString(line):
			r.needServer()
			r.start(line, line, "\n")
		default:
			r.needServer()
			r.run(line, repeatUntil.FindStringSubmatch(written))
		}
	}
}

// run runs a command once, or until its output has the text that repeatUntil has found.
func (r *reader) run(line string, until []string) {
	if program, _, _ := strings.Cut(line, " "); program == "curl" || program == "openssl" {
		if _, err := exec.LookPath(program); err != nil {
			testpeer.Missing(r, err.Error())
		}
	}
	if match := otherServer.FindStringSubmatch(line); match != nil && !slices.Contains(tools, match[1]) {
		r.fail("the test cannot move this to a free port: %s", line)
	}
	r.eventually(line, func() bool {
		r.last = r.launch(line)
		<-r.last.exited
		succeeded := r.last.cmd.ProcessState.Success()
		if !succeeded && until == nil {
			r.fail("%s failed:\n%s", line, r.last.output())
		}
		return succeeded && (until == nil || strings.Contains(r.last.output(), until[1]))
	})
}

func (r *reader) eventually(what string, done func() bool) {
	for giveUp := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			r.fail("timed out waiting for %s, after:\n%s", what, r.last.output())
		}
	}
}

// needServer starts a server with the defaults, for a page that takes one for granted.
func (r *reader) needServer() {
	if r.last == nil {
		r.startServer("redstart")
	}
}

// startServer first stops the server that was started on the same directory.
func (r *reader) startServer(line string) {
	if !strings.Contains(line, "--port ") && !strings.Contains(line, ".conf") {
		line += " --port " + defaultPort
	}
	r.start(dataDir.FindString(line), line, "Ready to accept connections")
}

// startService does what systemd does with the Debian package's unit and settings.
func (r *reader) startService() {
	r.configure("etc/redstart/redstart.conf", read(r, "packaging/redstart.conf"))
	_, unit, _ := strings.Cut(read(r, "packaging/redstart.service"), "ExecStart=/usr/bin/")
	line, _, _ := strings.Cut(unit, "\n")
	r.startServer(line)
}

func (r *reader) start(name, line, readyText string) {
	r.stop(name)
	started := r.launch("exec " + line) // The job must not end before its program has.
	r.running[name], r.last = started, started
	r.eventually(line, func() bool {
		if started.hasExited() {
			r.fail("%s has ended:\n%s", line, started.output())
		}
		return strings.Contains(started.output(), readyText)
	})
}

func (r *reader) stop(name string) {
	if running := r.running[name]; running != nil {
		running.end(syscall.SIGTERM)
	}
}

// variable matches what differs from one run to the next: a position in the journal, a token, or anything with a digit.
var variable = regexp.MustCompile(`\b[0-9a-f]{6}:\d+|[A-Z2-7]{20,}|\w*\d\w*`)

// expectOutput waits until the last command has printed each line of a sample.
func (r *reader) expectOutput(sample string) {
	for line := range strings.Lines(sample) {
		r.eventually("the line "+line, func() bool {
			printed := slices.Collect(strings.Lines(strings.ReplaceAll(r.last.output(), "\r", "")))
			at := slices.IndexFunc(printed, func(other string) bool {
				return variable.ReplaceAllString(other, "0") == variable.ReplaceAllString(line, "0")
			})
			if at < 0 && r.last.hasExited() {
				r.fail("the output lacks %q:\n%s", line, r.last.output())
			}
			if position := variable.FindString(line); at >= 0 && strings.Contains(position, ":") {
				r.samples[position] = variable.FindString(printed[at])
			}
			return at >= 0
		})
	}
}

// A job is a command line with the processes that it starts.
type job struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

func (r *reader) launch(line string) *job {
	j := &job{cmd: r.command(r.localize(line)), log: filepath.Join(r.TempDir(), "output"), exited: make(chan struct{})}
	log, err := os.Create(j.log)
	check(r, err)
	j.cmd.Stdout, j.cmd.Stderr, j.cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	j.cmd.Cancel = func() error { return nil } // The cleanup ends it, with its children.
	check(r, j.cmd.Start())
	go func() {
		_ = j.cmd.Wait() // ProcessState has the outcome.
		close(j.exited)
	}()
	r.Cleanup(func() { j.end(syscall.SIGKILL) })
	check(r, log.Close())
	return j
}

func (j *job) output() string {
	text, _ := os.ReadFile(j.log) // It exists until the test ends.
	return string(text)
}

func (j *job) hasExited() bool {
	select {
	case <-j.exited:
		return true
	default:
		return false
	}
}

func (j *job) end(signal syscall.Signal) {
	if !j.hasExited() {
		_ = syscall.Kill(-j.cmd.Process.Pid, signal) // It may be exiting already.
	}
	<-j.exited
}
