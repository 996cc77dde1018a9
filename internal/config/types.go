package config

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// normalizers check, and may respell, string settings that name files.
var normalizers = map[string]func(string) (string, error){
	"dir":            filepath.Abs,
	"dbfilename":     baseName("dbfilename can't be a path, just a filename"),
	"appendfilename": baseName("appendfilename can't be a path, just a filename"),
	"appenddirname":  baseName("appenddirname can't be a path, just a dirname"),
}

func baseName(problem string) func(string) (string, error) {
	return func(name string) (string, error) {
		if name == "" || name == "." || name == ".." || strings.ContainsAny(name, `/\`) {
			return "", errors.New(problem)
		}
		return name, nil
	}
}

// Access says which clients may use a dangerous feature: no, yes or local.
type Access string

// Allows reports whether a client may, given whether it is on this machine.
func (a Access) Allows(local bool) bool { return a == "yes" || a == "local" && local }

// Permissions are a file's mode bits.
type Permissions fs.FileMode

func (p *Permissions) parse(text string) error {
	n, err := strconv.ParseUint(text, 8, 9)
	if err != nil {
		return errors.New("argument must be an octal number between 0 and 777")
	}
	*p = Permissions(n)
	return nil
}

func (p Permissions) String() string { return strconv.FormatUint(uint64(p), 8) }

// HostPort is another server's address. Its zero value means none.
type HostPort struct {
	Host string
	Port int
}

// Address returns the form that net.Dial takes.
func (h HostPort) Address() string { return net.JoinHostPort(h.Host, strconv.Itoa(h.Port)) }

func (h *HostPort) parse(text string) error {
	words := strings.Fields(text)
	if len(words) == 0 || strings.EqualFold(text, "no one") {
		*h = HostPort{}
		return nil
	}
	if len(words) != 2 {
		return errors.New("wrong number of arguments: give a host and a port")
	}
	port, err := strconv.ParseUint(words[1], 10, 16)
	if err != nil {
		return redisError("Invalid master port")
	}
	*h = HostPort{words[0], int(port)}
	return nil
}

func (h HostPort) String() string {
	if h.Host == "" {
		return ""
	}
	return h.Host + " " + strconv.Itoa(h.Port)
}

// redisError is a message that clients see, in Redis's spelling.
type redisError string

func (e redisError) Error() string { return string(e) }

// SavePoint asks for a snapshot once both of its figures are reached.
type SavePoint struct {
	Seconds int64
	Changes int64
}

// SavePoints is the value of the save setting.
type SavePoints []SavePoint

func (s *SavePoints) parse(text string) error {
	const invalid = redisError("Invalid save parameters")
	words := strings.Fields(text)
	if len(words)%2 != 0 {
		return invalid
	}
	*s = nil
	for pair := range slices.Chunk(words, 2) {
		seconds, okSeconds := parseInteger(pair[0])
		changes, okChanges := parseInteger(pair[1])
		if !okSeconds || !okChanges || seconds < 1 || changes < 0 {
			return invalid
		}
		*s = append(*s, SavePoint{seconds, changes})
	}
	return nil
}

func (s SavePoints) String() string {
	var pairs []string
	for _, p := range s {
		pairs = append(pairs, fmt.Sprint(p.Seconds, p.Changes))
	}
	return strings.Join(pairs, " ")
}

// OutputLimit bounds a client's unsent replies. A zero size is no limit.
type OutputLimit struct {
	HardBytes int64
	SoftBytes int64
	// SoftFor is how long the client may stay above SoftBytes.
	SoftFor time.Duration
}

func (l OutputLimit) String() string {
	return fmt.Sprint(l.HardBytes, l.SoftBytes, int64(l.SoftFor/time.Second))
}

// OutputLimits holds a limit for each class of client.
type OutputLimits struct{ Normal, Replica, PubSub OutputLimit }

// of returns the limit of a class, or nil.
func (o *OutputLimits) of(class string) *OutputLimit {
	return map[string]*OutputLimit{"normal": &o.Normal, "slave": &o.Replica, "replica": &o.Replica, "pubsub": &o.PubSub}[class]
}

// parse changes only the classes that text names.
func (o *OutputLimits) parse(text string) error {
	words := strings.Fields(text)
	if len(words) == 0 || len(words)%4 != 0 {
		return redisError("Wrong number of arguments in buffer limit configuration.")
	}
	for w := range slices.Chunk(words, 4) {
		limit := o.of(strings.ToLower(w[0]))
		if limit == nil {
			return redisError("Invalid client class specified in buffer limit configuration.")
		}
		hard, okHard := ParseBytes(w[1])
		soft, okSoft := ParseBytes(w[2])
		seconds, err := strconv.ParseUint(w[3], 10, 31)
		if !okHard || !okSoft || err != nil {
			return redisError("Error in hard, soft or soft_seconds setting in buffer limit configuration.")
		}
		*limit = OutputLimit{hard, soft, time.Duration(seconds) * time.Second}
	}
	return nil
}

func (o OutputLimits) String() string {
	return fmt.Sprintf("normal %v slave %v pubsub %v", o.Normal, o.Replica, o.PubSub)
}

// Share is a size, or a percentage of another.
type Share struct{ bytes, percent int64 }

// Of returns the size, given the one that a percentage refers to.
func (s Share) Of(whole int64) int64 { return s.bytes + whole/100*s.percent }

func (s *Share) parse(text string) error {
	var ok bool
	*s = Share{}
	if digits, isPercent := strings.CutSuffix(text, "%"); isPercent {
		if s.percent, ok = parseInteger(digits); !ok || s.percent < 0 || s.percent > 100 {
			return errors.New("percentage argument must be less or equal to 100")
		}
	} else if s.bytes, ok = ParseBytes(text); !ok {
		return errors.New("argument must be a memory or percent value")
	}
	return nil
}

func (s Share) String() string {
	if s.percent > 0 {
		return fmt.Sprint(s.percent, "%")
	}
	return fmt.Sprint(s.bytes)
}

// Percentiles are figures from 0 to 100.
type Percentiles []float64

func (p *Percentiles) parse(text string) error {
	*p = nil
	for word := range strings.FieldsSeq(text) {
		f, err := strconv.ParseFloat(word, 64)
		if err != nil {
			return redisError("Invalid latency-tracking-info-percentiles parameters")
		}
		if !(f >= 0 && f <= 100) {
			return errors.New("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]")
		}
		*p = append(*p, f)
	}
	return nil
}

func (p Percentiles) String() string {
	var words []string
	for _, f := range p {
		words = append(words, strconv.FormatFloat(f, 'f', -1, 64))
	}
	return strings.Join(words, " ")
}

// ShutdownFlags are the options of SHUTDOWN.
type ShutdownFlags struct{ Save, NoSave, Now, Force bool }

var shutdownWords = []string{"default", "save", "nosave", "now", "force"}

func (f *ShutdownFlags) parse(text string) error {
	words := strings.Fields(strings.ToLower(text))
	for _, word := range words {
		// Valkey's two further words are for its clusters. A group's leader always hands over first.
		if !slices.Contains(shutdownWords, word) && word != "safe" && word != "failover" {
			return errChoices(shutdownWords)
		}
	}
	has := func(word string) bool { return slices.Contains(words, word) }
	*f = ShutdownFlags{has("save"), has("nosave"), has("now"), has("force")}
	if f.Save && f.NoSave {
		return errors.New("shutdown options SAVE and NOSAVE can't be used simultaneously")
	}
	return nil
}

func (f ShutdownFlags) String() string {
	var words []string
	for i, on := range []bool{f == ShutdownFlags{}, f.Save, f.NoSave, f.Now, f.Force} {
		if on {
			words = append(words, shutdownWords[i])
		}
	}
	return strings.Join(words, " ")
}

// KeyspaceEvents is a set of classes of keyspace notification.
type KeyspaceEvents uint32

// The classes, in the order of eventLetters.
const (
	EventGeneric          KeyspaceEvents = 1 << iota // g
	EventString                                      // $
	EventList                                        // l
	EventSet                                         // s
	EventHash                                        // h
	EventSortedSet                                   // z
	EventExpired                                     // x
	EventEvicted                                     // e
	EventStream                                      // t
	EventModule                                      // d
	EventArray                                       // a
	EventNew                                         // n
	EventOverwritten                                 // o
	EventTypeChanged                                 // c
	EventKeyspace                                    // K
	EventKeyevent                                    // E
	EventKeyMiss                                     // m
	EventSubkeyspace                                 // S
	EventSubkeyevent                                 // T
	EventSubkeyspaceItem                             // I
	EventSubkeyspaceEvent                            // V

	// EventAll is what the letter A stands for.
	EventAll = EventNew - 1
)

const eventLetters = "g$lshzxetdanocKEmSTIV"

func (e *KeyspaceEvents) parse(text string) error {
	*e = 0
	for _, letter := range text {
		switch i := strings.IndexRune(eventLetters, letter); {
		case letter == 'A':
			*e |= EventAll
		case i >= 0:
			*e |= 1 << i
		default:
			return redisError("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.")
		}
	}
	return nil
}

// String spells out n, o and c beside A, where Redis drops them, so that
// reading the setting and writing it back changes nothing.
func (e KeyspaceEvents) String() string {
	var letters []byte
	if e&EventAll == EventAll {
		letters, e = append(letters, 'A'), e&^EventAll
	}
	for i := range len(eventLetters) {
		if e&(1<<i) != 0 {
			letters = append(letters, eventLetters[i])
		}
	}
	return string(letters)
}
