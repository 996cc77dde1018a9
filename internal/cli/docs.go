package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

// A commandDoc is what the server says of a command. Its texts are safe to show.
type commandDoc struct {
	name                              string // In capitals: "CONFIG GET".
	summary, complexity, since, group string
	arguments                         sequence
	subcommands                       commandDocs
}

// commandDocs is keyed by the last word of each name.
type commandDocs map[string]*commandDoc

func parseDocs(reply client.Value) commandDocs {
	docs := commandDocs{}
	for i := 0; i+1 < len(reply.Elems); i += 2 {
		name := strings.ToUpper(strings.ReplaceAll(reply.Elems[i].Text, "|", " "))
		fields := reply.Elems[i+1]
		field := func(key string) string { return oneLine(fields.Get(key).Text) }
		docs[oneLine(name[strings.LastIndexByte(name, ' ')+1:])] = &commandDoc{
			name: oneLine(name), summary: field("summary"), complexity: field("complexity"),
			since: field("since"), group: field("group"),
			arguments:   parseArguments(fields.Get("arguments")),
			subcommands: parseDocs(fields.Get("subcommands")),
		}
	}
	return docs
}

// loadDocs asks the server for its commands, unless that would disturb a transaction.
func (s *session) loadDocs() error {
	if s.conn == nil || s.inMulti {
		return nil
	}
	s.docsTried = true
	reply, err := s.do("COMMAND", "DOCS")
	if err != nil {
		return fmt.Errorf("COMMAND DOCS failed: %w", err)
	}
	s.docs = parseDocs(reply)
	return nil
}

// find returns the command or subcommand that the words start with, and the words after its name.
func (d commandDocs) find(words []string) (doc *commandDoc, rest []string) {
	for len(words) > 0 && d[strings.ToUpper(words[0])] != nil {
		doc, words = d[strings.ToUpper(words[0])], words[1:]
		d = doc.subcommands
	}
	return doc, words
}

func (d commandDocs) names() []string { return slices.Sorted(maps.Keys(d)) }

// all returns the commands in order, each followed by its subcommands.
func (d commandDocs) all() (docs []*commandDoc) {
	for _, name := range d.names() {
		docs = append(append(docs, d[name]), d[name].subcommands.all()...)
	}
	return docs
}

// groups returns the topics of HELP @group.
func (d commandDocs) groups() []string {
	groups := map[string]bool{}
	for _, doc := range d {
		groups["@"+doc.group] = true
	}
	return slices.Sorted(maps.Keys(groups))
}

// hint returns the text to show after a line that is being typed.
func (d commandDocs) hint(line string) string {
	words, _ := splitWords(line)
	_, words = cutRepeatCount(words)
	doc, args := d.find(words)
	if doc == nil {
		return ""
	}
	hint := doc.arguments.after(args).String()
	if len(args) == 0 {
		hint = cmp.Or(hint, strings.Join(doc.subcommands.names(), "|"))
	}
	if hint != "" && !strings.HasSuffix(line, " ") {
		return " " + hint
	}
	return hint
}

// nextWords returns the names and keywords that may follow the words.
func (d commandDocs) nextWords(words []string) []string {
	switch {
	case len(words) == 0:
		return append(d.names(), "CLEAR", "CONNECT", "EXIT", "HELP")
	case isHelp(words[0]) && len(words) == 1:
		return append(d.names(), d.groups()...)
	case isHelp(words[0]):
		words = words[1:]
	}
	_, words = cutRepeatCount(words)
	doc, args := d.find(words)
	switch {
	case doc == nil:
		return nil
	case len(doc.subcommands) > 0 && len(args) == 0:
		return doc.subcommands.names()
	}
	return doc.arguments.after(args).keywords()
}

// complete returns the possible endings of the line's last word, in the letter case it was begun in.
func (d commandDocs) complete(line string) (endings []string, begun string) {
	start := strings.LastIndexByte(line, ' ') + 1
	words, ok := splitWords(line[:start])
	if !ok {
		return nil, ""
	}
	begun = line[start:]
	for _, word := range d.nextWords(words) {
		if len(word) >= len(begun) && strings.EqualFold(word[:len(begun)], begun) {
			if begun != strings.ToUpper(begun) {
				word = strings.ToLower(word)
			}
			endings = append(endings, escapeControls(word[len(begun):])+" ")
		}
	}
	slices.Sort(endings)
	return slices.Compact(endings), begun
}

func isHelp(word string) bool { return word == "?" || strings.EqualFold(word, "help") }

const generalHelp = `HELP command       syntax, summary and complexity
HELP @group        the same for a group of commands
CONNECT host port  talk to another server
CLEAR, EXIT        clear the screen, leave
3 INCR visits      repeat a command

Tab completes, Ctrl-R searches the history and Ctrl-C interrupts a command.
`

func (s *session) help(topic []string) error {
	if s.docs == nil {
		if err := s.loadDocs(); err != nil && len(topic) > 0 {
			return err
		}
	}
	if len(topic) == 0 {
		s.out.print(generalHelp)
		if s.docs != nil {
			s.out.printf("Groups: %s\n", strings.Join(s.docs.groups(), " "))
		}
		return s.out.flush()
	}
	wanted := strings.ToUpper(strings.Join(topic, " "))
	found := slices.DeleteFunc(s.docs.all(), func(doc *commandDoc) bool {
		return !strings.HasPrefix(doc.name+" ", wanted+" ") && !strings.EqualFold("@"+doc.group, wanted)
	})
	if len(found) == 0 {
		message := "No command or group is called " + quote(strings.Join(topic, " "))
		return s.fail(message, message+"\n")
	}
	for _, doc := range found {
		doc.print(s.out)
	}
	s.out.print("\n")
	return s.out.flush()
}

func (doc *commandDoc) print(out *output) {
	out.styled(bold, "\n  "+doc.name)
	out.print(strings.TrimRight(" "+doc.arguments.String(), " ") + "\n")
	for _, field := range [][2]string{
		{"summary", doc.summary}, {"complexity", doc.complexity}, {"since", doc.since}, {"group", doc.group},
	} {
		if field[1] != "" {
			out.styled(grey, "  "+field[0]+": ")
			out.print(field[1] + "\n")
		}
	}
}
