package manual

import (
	"regexp"
	"strings"
)

// The client itself refuses an open quote, even inside a transaction. That marks the end of each reply.
const (
	openQuote = "\"\n"
	refusal   = "Invalid argument(s)\n"
)

// replay types the "> " lines of a transcript into the client, and returns the transcript with the replies that it printed.
func (r *reader) replay(transcript string) string {
	var commands, shown []string
	var input strings.Builder
	for line := range strings.Lines(transcript) {
		if typed, isCommand := strings.CutPrefix(line, "> "); isCommand {
			commands, shown = append(commands, line), append(shown, "")
			input.WriteString(r.localize(typed) + openQuote)
		} else if len(shown) == 0 {
			r.fail("a transcript starts with a command")
		} else {
			shown[len(shown)-1] += line
		}
	}
	client := r.command("redstart-cli --no-raw")
	client.Stdin = strings.NewReader(input.String())
	output, _ := client.CombinedOutput() // The open quotes fail its exit status.
	replies := strings.Split(string(output), refusal)
	if len(replies) != len(commands)+1 {
		r.fail("the client printed:\n%s", output)
	}
	var replayed strings.Builder
	for i, command := range commands {
		if elides(shown[i], replies[i]) {
			replies[i] = shown[i]
		}
		replayed.WriteString(command + replies[i])
	}
	return replayed.String()
}

// elides reports whether shown is a reply with "..." in place of some parts. That never stands for an error.
func elides(shown, reply string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(shown), `\.\.\.`, `.*`)
	return !strings.Contains(reply, "(error)") && regexp.MustCompile(`(?s)^`+pattern+`$`).MatchString(reply)
}
